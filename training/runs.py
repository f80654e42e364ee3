"""A run's folder: the record of what it was trained on, which also guards it against resuming as something else."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from data.servers import Server
from router_mcp.errors import InputError
from router_mcp.selection.text import PROMPT_VERSION
from router_mcp.state import write_atomically
from training.config import RunConfig

RECORD = "run.json"
ADAPTER = "adapter"
ENCODER_WEIGHTS = "encoder.safetensors"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
FORMAT_VERSION = 1

# Each row's source, request and answer.
Rows = Sequence[tuple[str, str, str]]


def rows_of(servers: Sequence[Server]) -> Rows:
    return [(server.source, row.request, row.answer) for server in servers for row in server.rows]


def adapter_of(run: Path) -> Path:
    """A run keeps its adapter in a folder of its own; an experiment's folder is the adapter."""
    for folder in (run / ADAPTER, run):
        if (folder / ADAPTER_WEIGHTS).is_file():
            return folder
    raise InputError(f"{run} has no adapter; give a finished run of training.sft, or run its command again to resume")


def start_run(out: Path, config: RunConfig, rows: Rows, steps: int, technique: str = "lora") -> None:
    if not steps:
        raise InputError("the config leaves no rows to train on; check its `data` section and --suites")
    record = {
        "format_version": FORMAT_VERSION,
        "prompt_version": PROMPT_VERSION,
        "config": config.model_dump(mode="json"),
        "technique": technique,
        "steps": steps,
        "rows": dict(Counter(source for source, _, _ in rows)),
        "rows_hash": hashlib.sha256(json.dumps([row[1:] for row in rows]).encode()).hexdigest(),
    }
    if (out / RECORD).exists():
        earlier = read_run(out)
        # A run of an earlier release lacks the keys that are new since, and had what is now their default.
        with suppress(ValidationError):
            earlier["config"] = type(config).model_validate(earlier.get("config")).model_dump(mode="json")
        if changed := ", ".join(key for key in record if earlier.get(key) != record[key]):
            raise InputError(f"{out} holds a run that differs in {changed}; give another --out, or delete it")
    write_atomically(out / RECORD, json.dumps(record, indent=2) + "\n", mode=0o644)


def read_run(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / RECORD).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{folder} has no readable {RECORD}; give the --out folder of a training run") from error
