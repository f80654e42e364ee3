"""A run's folder: the record of what it was trained on, which also guards it against resuming as something else."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from data.servers import Server
from router_mcp.errors import InputError
from router_mcp.selection.text import PROMPT_VERSION
from router_mcp.state import write_atomically
from training.config import RunConfig

RECORD = "run.json"
ADAPTER = "adapter"
ENCODER_WEIGHTS = "encoder.safetensors"
FORMAT_VERSION = 1


def start_run(out: Path, config: RunConfig, servers: Sequence[Server], steps: int) -> None:
    if not steps:
        raise InputError("the config leaves no rows to train on; check its `data` section and --suites")
    rows = [(server.source, row) for server in servers for row in server.rows]
    record = {
        "format_version": FORMAT_VERSION,
        "prompt_version": PROMPT_VERSION,
        "config": config.model_dump(mode="json"),
        "steps": steps,
        "rows": dict(Counter(source for source, _ in rows)),
        "rows_hash": hashlib.sha256(json.dumps([(row.request, row.answer) for _, row in rows]).encode()).hexdigest(),
    }
    if (out / RECORD).exists() and (changed := [key for key in record if read_run(out).get(key) != record[key]]):
        raise InputError(f"{out} holds a run that differs in {', '.join(changed)}; give another --out, or delete it")
    write_atomically(out / RECORD, json.dumps(record, indent=2) + "\n", mode=0o644)


def read_run(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / RECORD).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{folder} has no readable {RECORD}; give the --out folder of a training run") from error
