from __future__ import annotations

from typing import Any

import click

from repair.cli.options import job_options, run_command


@click.command()
@click.option("--out", metavar="DIR", help="The output folder. Required.")
@click.option(
    "--format",
    type=click.Choice(["source", "jsonl", "parquet"]),
    help="The format of the cleaned files. Default: each input's own.",
)
@click.option("--in-place", is_flag=True, help="Replace the inputs, keeping originals in --out.")
@job_options
def fix(inputs: tuple[str, ...], **parameters: Any) -> None:
    """Repair what can be repaired, and set the rest aside.

    INPUT is a file, folder, glob or URL, or - for JSONL on standard input. A second run into the
    same folder redoes only what has changed.
    """
    run_command("fix", inputs, parameters)
