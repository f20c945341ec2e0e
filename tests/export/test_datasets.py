"""Hugging Face's own loader opens what is exported."""

import json

import pytest

from tests.convert.samples import FRAMEWORKS, PROVIDERS
from tests.export.exports import assistant, export, user, written
from tests.job.logs import write


@pytest.fixture
def load(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    def load(kind, out):
        files = {"data_dir": str(out / "cleaned"), "cache_dir": str(tmp_path / "cache")}
        return datasets.load_dataset(kind, split="train", **files).to_list()

    return load


@pytest.fixture
def log(tmp_path):
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    with_image = {"messages": [user([image]), assistant("A cat.")]}
    return write(tmp_path / "logs/b.jsonl", with_image, *PROVIDERS.values(), *FRAMEWORKS.values())


@pytest.mark.parametrize("to", ["openai-chat", "chat-template"])
def test_training_rows_load_as_they_were_written(tmp_path, out, log, load, to):
    export(log, out, to, shape="training")
    expected = [row["messages"] for row in written(out)]
    assert [row["messages"] for row in load("json", out)] == expected

    write(log.with_name("a.jsonl"), {"messages": [user("Hi."), assistant("Yes?")]})
    write(log.with_name("empty.jsonl"), {"messages": [user("Hi.")]})
    export(log.parent, tmp_path / "table", to, shape="training", format="parquet")
    table = load("parquet", tmp_path / "table")
    assert [row["messages"] for row in table[1:]] == expected
    assert [row["tools"] for row in table[1:]] == [row.get("tools") for row in written(out)]


@pytest.mark.parametrize("to", PROVIDERS)
def test_requests_load(tmp_path, out, log, load, to):
    export(log, out, to, model="m", max_tokens=9)
    export(log, tmp_path / "table", to, model="m", max_tokens=9, format="parquet")
    assert len(load("json", out)) == len(written(out)) > 10
    assert [json.loads(row["record"]) for row in load("parquet", tmp_path / "table")] == written(
        out
    )
