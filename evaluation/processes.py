"""Scoring in a process of its own, so that peak memory is one model's, and one failure ends no other."""

import argparse
import hashlib
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from data.formats import content_hash
from router_mcp.errors import ModelError
from router_mcp.state import write_atomically
from training.experiments import EXPERIMENT

STAMP = "scored.txt"


def score_apart(model: str, mode: str, data: Sequence[Path], out: Path, arguments: argparse.Namespace) -> None:
    """Does nothing if `out` holds the same model's scores on the same data."""
    options = ["--mode", mode, "--shortlist-base", arguments.shortlist_base]
    options += ["--english"] * arguments.english + ["--rows", str(arguments.rows)] * bool(arguments.rows)
    identity = content_hash(Path(model, EXPERIMENT)) if Path(model, EXPERIMENT).exists() else model
    stamp = hashlib.sha256(json.dumps([identity, options, *map(content_hash, data)]).encode()).hexdigest()
    if (out / STAMP).exists() and (out / STAMP).read_text() == stamp:
        return
    print(f"Scoring {model} ({mode})", file=sys.stderr, flush=True)
    command = [sys.executable, "-m", "evaluation.score", *options, "--out", str(out), "--", model, *map(str, data)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode:
        lines = result.stderr.strip().splitlines() or [f"it ended with status {result.returncode}; is memory short?"]
        raise ModelError(lines[-1].removeprefix("python -m evaluation.score: "))
    write_atomically(out / STAMP, stamp, mode=0o644)
