"""Score a language model alone, zero-shot or fine-tuned: python -m evaluation.score MODEL DATA [DATA ...] --out DIR"""

import argparse
import random
import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from data.formats import Row, Suite, read_suite
from data.metrics import INVALID, Prediction
from evaluation.readers import Mode, Reader, Reading, open_reader, read_all
from evaluation.report import write_report
from evaluation.shortlists import ENCODER, decision_of, shortlisted
from router_mcp.errors import InputError, run_command
from router_mcp.selection.inputs import NONE
from training.config import positive
from training.loop import device_name
from training.tracking import peak_memory_mb

TIMED_ROWS = 10


def prediction_of(suite: Suite, row: Row, reading: Reading) -> Prediction:
    answers = [(*suite.offered(row), NONE)[place] for place in reading.order]
    ranking = tuple(answer for answer in answers if answer != NONE)
    return Prediction(row, answers[0] if answers else INVALID, ranking, reading.confidence, reading.text)


def predict(reader: Reader, suite: Suite, *, exact: bool = False) -> list[Prediction]:
    readings = read_all(reader, [decision_of(suite, row) for row in suite.rows], exact=exact)
    return [prediction_of(suite, row, reading) for row, reading in zip(suite.rows, readings, strict=True)]


def speed(reader: Reader, suite: Suite) -> dict[str, Any]:
    """One row at a time, as a user would ask. The first is read twice, and timed the second time."""
    seconds, tokens = [], []
    for row in (suite.rows[0], *suite.rows[:TIMED_ROWS]):
        start = time.perf_counter()
        tokens.append(read_all(reader, [decision_of(suite, row)])[0].tokens)
        seconds.append(time.perf_counter() - start)
    return {
        "latency_ms": round(1000 * statistics.median(seconds[1:]), 1),
        "tokens_per_second": round(sum(tokens[1:]) / sum(seconds[1:])),
        "peak_memory_mb": peak_memory_mb(),
        "device": device_name(),
    }


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rows", type=positive, metavar="N", help="score a seeded sample of N rows of each dataset")
    add("--english", action="store_true", help="score only the English rows that have no history")
    add("--shortlist-base", default=ENCODER, metavar="ID", help="the encoder that cuts large catalogs to a shortlist")


def read_data(paths: Sequence[Path], arguments: argparse.Namespace) -> list[Suite]:
    suites = list(map(read_suite, paths))
    if len({suite.name for suite in suites}) < len(suites):
        raise InputError("two datasets have the same name, and so would their reports; rename one")
    chosen = []
    for suite in suites:
        rows = [row for row in suite.rows if not arguments.english or (row.lang == "en" and not row.history)]
        if not rows:
            raise InputError(f"{suite.name} has no English single-turn rows; leave out --english")
        rows = random.Random(0).sample(rows, min(arguments.rows, len(rows))) if arguments.rows else rows
        chosen.append(replace(suite, rows=tuple(rows)))
    return chosen


def score(arguments: argparse.Namespace) -> None:
    suites = read_data(arguments.data, arguments)
    reader = open_reader(arguments.model, arguments.mode)
    for suite in suites:
        suite = shortlisted(suite, arguments.shortlist_base)
        facts = {"model": arguments.model, "mode": arguments.mode, **speed(reader, suite)}
        report = write_report(arguments.out / suite.name, suite, predict(reader, suite), facts)
        print(f"{suite.name}: exact match {report['exact_match']:.1%}, invalid {report['invalid']:.1%}", flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.score", description=__doc__)
    parser.add_argument("model", help="a Hub id, a model's folder, or the folder of a run or experiment")
    parser.add_argument("data", nargs="+", type=Path, help="datasets or suites")
    parser.add_argument("--mode", choices=get_args(Mode), default="score", help="for the plain layout")
    parser.add_argument("--out", type=Path, default=Path("runs/score"), metavar="DIR")
    add_data_arguments(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: score(arguments))


if __name__ == "__main__":
    sys.exit(main())
