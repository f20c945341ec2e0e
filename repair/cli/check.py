from __future__ import annotations

from typing import Any

import click

from repair.cli.options import job_options, run_command


@click.command()
@click.option(
    "--out", metavar="DIR", help="Also write the report, the tables and the summary here."
)
@job_options
def check(inputs: tuple[str, ...], **parameters: Any) -> None:
    """Report what is broken, and write no cleaned data.

    INPUT is a file, folder, glob or URL, or - for JSONL on standard input.
    """
    run_command("check", inputs, parameters)
