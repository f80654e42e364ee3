"""Zero-shot baselines with the plain prompt: python -m evaluation.baselines DATA [--model ID ...]"""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from evaluation.onnx_scoring import score_on_onnx
from evaluation.processes import score_apart
from evaluation.readers import Mode
from evaluation.report import read_report
from evaluation.score import add_data_arguments, read_data
from evaluation.shortlists import shortlisted
from evaluation.tables import markdown, percent
from router_mcp.errors import ModelError, run_command
from router_mcp.state import write_atomically
from training.config import CONFIGS, Section, read_config
from training.methods import load_tokenizer

TORCH, ONNX = "torch", "onnx"


class BaselinesConfig(Section):
    models: list[str]


def baselines(arguments: argparse.Namespace, backend: str = TORCH) -> int:
    models = arguments.model or read_config(arguments.config, BaselinesConfig).models
    [suite] = read_data([arguments.data], arguments)
    if backend == ONNX:
        suite = shortlisted(suite, arguments.shortlist_base)
    table: list[list[object]] = [["model", "mode", "exact match %", "invalid %", "latency ms", "tokens/s", "peak MB"]]
    notes, devices = [], set()
    for model in models:
        out = arguments.out / re.sub(r"[^\w-]+", "_", model)
        try:
            if backend == ONNX:
                # Apart from torch's reports, which a later run would take these for.
                score_on_onnx(model, suite, out := out / ONNX)
            else:
                load_tokenizer(model)
                for mode in get_args(Mode):
                    score_apart(model, mode, [arguments.data], out / mode, arguments)
            for mode in get_args(Mode):
                report = read_report(out / mode / suite.name)[0]
                devices.add(report["device"])
                speed = (round(report[key]) for key in ("latency_ms", "tokens_per_second", "peak_memory_mb"))
                table.append([model, mode, percent(report["exact_match"]), percent(report["invalid"]), *speed])
        except (ModelError, ValueError) as error:
            table.append([model, "not run", *[""] * 5])
            notes.append(f"- {model} was not run: {error}")
    text = "\n\n".join(
        [f"{len(suite.rows)} rows of {suite.name}. {'; '.join(devices)}", markdown(table), "\n".join(notes)]
    )
    write_atomically(arguments.out / "baselines.md", text + "\n", mode=0o644)
    print(text)
    return 0 if devices else 1


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.baselines", description=__doc__)
    parser.add_argument("data", type=Path, help="a dataset or suite")
    parser.add_argument("--model", action="append", metavar="ID", help="a Hub id or folder; default: the config's")
    parser.add_argument("--config", type=Path, default=CONFIGS / "baselines.yaml", metavar="FILE")
    parser.add_argument("--out", type=Path, default=Path("runs/baselines"), metavar="DIR")
    parser.add_argument(
        "--backend", choices=(TORCH, ONNX), default=TORCH, help=f"{ONNX} runs in 8 bits, and resumes row by row"
    )
    add_data_arguments(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: baselines(arguments, arguments.backend))


if __name__ == "__main__":
    sys.exit(main())
