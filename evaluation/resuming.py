"""What lets a long scoring run be interrupted: a name for the model's state, and answers kept as they come."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def fingerprint(model: str) -> str:
    """It changes when a model's file or folder is written again. A Hub id or a URL stands for itself."""
    path = Path(model)
    if "://" in model or not path.exists():
        return digest(model)[:16]
    # A run keeps its weights in adapter/. Other subfolders may hold the very results that this names.
    files = sorted([*path.glob("*"), *path.glob("adapter/*")]) if path.is_dir() else [path]
    states = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    return digest(states)[:16]


def read_kept(file: Path) -> dict[str, list[Any]]:
    kept = {}
    for line in file.read_bytes().splitlines() if file.exists() else ():
        try:
            key, *values = json.loads(line)
            kept[key] = values
        except (ValueError, TypeError):  # the line that an interrupted run was writing
            continue
    return kept


def keep(file: Path, key: str, *values: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as lines:
        # The break comes first, so that a line which was cut short spoils no other.
        lines.write("\n" + json.dumps([key, *values]))
