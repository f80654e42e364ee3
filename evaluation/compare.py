"""Zero-shot, LoRA, QLoRA and AdaLoRA side by side: python -m evaluation.compare [RUN ...] [--data PATH ...]"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from data.formats import Suite, records
from data.metrics import share
from evaluation import plots
from evaluation.bootstrap import paired
from evaluation.processes import score_apart
from evaluation.report import read_report
from evaluation.score import add_data_arguments, read_data
from evaluation.tables import markdown, percent
from router_mcp.errors import InputError, run_command
from router_mcp.state import write_atomically
from training.experiments import Experiment, default_log, finished_experiment, usable_experiments

ZERO_SHOT = "zero-shot"


def _experiments(folders: Sequence[Path]) -> dict[str, tuple[Path, Experiment]]:
    """By default, each method's latest."""
    if not folders:
        log = default_log()
        return {each.technique: (each.adapter_folder(log), each) for each in usable_experiments(log)}
    named: dict[str, tuple[Path, Experiment]] = {}
    for place, folder in enumerate(folders, start=1):
        if not (experiment := finished_experiment(folder)):
            raise InputError(f"{folder} is no finished run of training.sft; run its command again to finish it")
        name = experiment.technique if experiment.technique not in named else f"{experiment.technique}-{place}"
        named[name] = folder, experiment
    return named


def _costs(experiments: dict[str, Experiment]) -> str:
    table: list[list[object]] = [
        ["method", "rows", "steps", "trainable", "in the adapter", "base weights MB", "peak MB", "seconds", "device"]
    ]
    for name, e in experiments.items():
        counts = (e.dataset_size, e.steps, e.trainable_parameters, e.adapter_parameters)
        amounts = (e.base_weights_mb, e.peak_memory_mb, e.seconds)
        table.append([name, *(f"{value:,.0f}" for value in (*counts, *amounts)), e.device])
    same = len({(each.base, each.data_hash, each.steps) for each in experiments.values()}) == 1
    warning = "" if same else "\n\nThese runs differ in base model, data or steps, and not only in method."
    return f"## Training\n\n{markdown(table)}{warning}"


def _templates(path: Path, suite: Suite) -> list[str]:
    """Each row's template, if the dataset was generated. Any other row stands alone."""
    lines = () if path.is_dir() else records(path)
    known = {str(record.get("id", number)): record.get("template") for number, record in lines}
    return [str(known.get(row.id) or place) for place, row in enumerate(suite.rows)]


def _scores(out: Path, dataset: str, names: Sequence[str], templates: Sequence[str]) -> str:
    scored = {name: read_report(out / name / dataset) for name in names}
    plots.overview(out / f"{dataset}.png", {name: report for name, (report, _) in scored.items()})
    rival = names[1]
    table: list[list[object]] = [
        ["method", "exact match %", f"against {ZERO_SHOT}", f"against {rival}", "macro F1", "none %", "rare %", "ECE"]
    ]
    for name, (report, right) in scored.items():
        differences = (
            None if name == other else paired(right, scored[other][1], templates) for other in (ZERO_SHOT, rival)
        )
        shares = map(percent, (report["macro_f1"], (report["none"] or {}).get("recall"), report["rare"]))
        table.append([name, share(right), *differences, *shares, f"{report['calibration_error']:.3f}"])
    report = scored[ZERO_SHOT][0]
    rows = f"{report['rows']} rows, of which {report['answerable']:.0%} have their answer on offer."
    return f"## {dataset}\n\n{rows}\n\n{markdown(table)}"


def compare(arguments: argparse.Namespace) -> None:
    runs, suites = _experiments(arguments.runs), read_data(arguments.data, arguments)
    experiments = {name: experiment for name, (_, experiment) in runs.items()}
    models = {ZERO_SHOT: next(iter(experiments.values())).base} | {name: str(run[0]) for name, run in runs.items()}
    for name, model in models.items():
        score_apart(model, "score", arguments.data, arguments.out / name, arguments)
    sections = [
        _scores(arguments.out, suite.name, list(models), _templates(path, suite))
        for path, suite in zip(arguments.data, suites, strict=True)
    ]
    text = "\n\n".join([*sections, _costs(experiments)])
    write_atomically(arguments.out / "comparison.md", text + "\n", mode=0o644)
    print(text)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.compare", description=__doc__)
    add = parser.add_argument
    add("runs", nargs="*", type=Path, metavar="RUN", help="folders of finished runs; default: each method's latest")
    add(
        "--data",
        nargs="+",
        type=Path,
        default=[Path("runs/dataset/test.jsonl")],
        metavar="PATH",
        help="datasets or suites",
    )
    add("--out", type=Path, default=Path("runs/comparison"), metavar="DIR")
    add_data_arguments(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: compare(arguments))


if __name__ == "__main__":
    sys.exit(main())
