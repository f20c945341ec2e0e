import os

import pytest
from click.testing import CliRunner

from repair.cli import main


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command line in this process, with `tmp_path` as the working folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, input=None):
        return CliRunner().invoke(main, [os.fspath(each) for each in arguments], input=input)

    return invoke
