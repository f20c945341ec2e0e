"""What a record says about itself: its id, model, task and score."""

from __future__ import annotations

import math

import msgspec

from transcript_rules.values import Json, Object, Path, dig, list_of, text_of

# In order of preference. `screen` reads the same paths without parsing a record.
ID_PATHS: tuple[Path, ...] = (
    ("id",),
    ("uuid",),
    ("conversation_id",),
    ("custom_id",),
    ("trajectory_id",),
    ("instance_id",),
    ("session_id",),
    ("example_id",),
)
MODEL_PATHS: tuple[Path, ...] = (
    ("model",),
    ("modelId",),
    ("model_name",),
    ("request", "model"),
    ("body", "model"),
    ("params", "model"),
    ("responses_create_params", "model"),
    ("response", "model"),
    ("agent", "model_name"),
    ("info", "config", "model", "model_name"),
    ("replay_config", "agent", "model", "name"),
)
TASK_PATHS: tuple[Path, ...] = (
    ("task_id",),
    ("task",),
    ("task_name",),
    ("metadata", "task_name"),
    ("instance_id",),
    ("replay_config", "problem_statement", "id"),
)
SCORE_PATHS: tuple[Path, ...] = (("score",), ("reward",), ("reward_info", "reward"), ("resolved",))
_LONGEST = 200
"""A longer text is a prompt, and no label."""


class Labels(msgspec.Struct, frozen=True, gc=False):
    id: str | None = None
    model: str | None = None
    task: str | None = None
    score: float | None = None


def labels(record: Json) -> Labels:
    if not isinstance(record, dict):
        models = (text_of(dig(message, "model_name")) for message in reversed(list_of(record)))
        return Labels(model=next(filter(None, models), None))
    id, task = _name(record, ID_PATHS), _name(record, TASK_PATHS)
    if id is None and task is not None and type(trial := record.get("trial")) is int:
        id = f"{task}/{trial}"
    return Labels(id, _name(record, MODEL_PATHS), task, _score(record))


def is_benchmark_run(record: Json) -> bool:
    """Whether scores are read from the record's file as a whole, so that none may go missing."""
    return isinstance(record, dict) and (
        ("task_id" in record and "trial" in record)
        or ("trajectory" in record and "history" in record)
        or "trajectory_format" in record
        or text_of(record.get("schema_version")).startswith("ATIF-")
    )


def _name(record: Object, paths: tuple[Path, ...]) -> str | None:
    for path in paths:
        if path[0] in record:
            value = dig(record, *path)
            if type(value) is int or (type(value) is str and 0 < len(value) <= _LONGEST):
                return str(value)
    return None


def _score(record: Object) -> float | None:
    for path in SCORE_PATHS:
        if path[0] in record and isinstance(value := dig(record, *path), int | float):
            return float(value) if abs(value) < 1e300 and not math.isnan(value) else None
    return None
