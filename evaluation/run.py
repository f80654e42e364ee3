"""Score a release on suites or datasets: python -m evaluation.run SUITE [SUITE ...]"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from data.formats import Row, Suite, read_suite
from data.installations import installations
from data.metrics import Figures, Prediction, by_group
from data.mix import Mix, load_mix
from data.offers import offers, with_opaque_names
from evaluation.escalation import escalation_table
from evaluation.peers import fastmcp_predictions
from evaluation.tables import markdown
from router_mcp import Fallback, Router, Selection, Settings
from router_mcp.errors import run_command
from router_mcp.selection.decision import decide
from router_mcp.state import write_atomically

FORMAT_VERSION = 1
ABLATIONS = ("encoder", "small_model")


def predict(router: Router, suite: Suite, settings: Settings) -> dict[str, list[tuple[Row, Selection]]]:
    """The router's answers as `joined`, and those of each of its parts alone."""
    keywords, answers = Router(router.calibration), defaultdict(list)
    for row, tools in tqdm(offers(suite), suite.name, len(suite.rows), disable=None):
        selection, evidence = router.explain(row.request, tools, row.history, settings=settings)
        answers["keywords"].append((row, keywords.select(row.request, tools, row.history, settings=settings)))
        for name in (name for name in ABLATIONS if name in router.calibration):
            # Where the small model is not asked, there is nothing to take away.
            joined = evidence is not None and evidence.route == "joined"
            alone = decide(evidence, router.calibration[name], settings.caution) if evidence and joined else selection
            answers[name].append((row, alone))
        answers["joined"].append((row, selection))
    return answers


def figures_table(results: dict[str, dict[str, Figures]]) -> list[list[str]]:
    table = [["rows", "with a tool + without", "selector", "first %", "selected %", "top 5 %", "none %", "ECE"]]
    for group in results["joined"]:
        for selector, groups in results.items():
            each = groups[group]
            error = "" if each.calibration_error is None else f"{each.calibration_error:.3f}"
            shares = map(str, (each.first, each.selected, each.top5, each.none))
            table.append([group, f"{each.selected.rows} + {each.none.rows}", selector, *shares, error])
    return table


def save(out: Path, predictions: dict[str, list[Prediction]], results: dict[str, dict[str, Figures]]) -> None:
    lines: Iterable[dict[str, object]] = (
        {"selector": name, "id": p.row.id, "user_request": p.row.request, "answer": p.row.answer}
        | {"selected": p.selected, "right": p.is_right, "confidence": p.confidence, "ranking": p.ranking}
        for name, each in predictions.items()
        for p in each
    )
    write_atomically(out / "predictions.jsonl", "".join(json.dumps(line) + "\n" for line in lines), mode=0o644)
    selectors = {name: {group: asdict(each) for group, each in groups.items()} for name, groups in results.items()}
    summary = {"format_version": FORMAT_VERSION, "selectors": selectors}
    write_atomically(out / "summary.json", json.dumps(summary, indent=2) + "\n", mode=0o644)


def evaluate(arguments: argparse.Namespace) -> None:
    settings = Settings(caution=arguments.caution)
    fallback = arguments.fallback and Fallback(url=arguments.fallback, model=arguments.fallback_model)
    suites = [read_suite(path) for path in arguments.suites]
    suites = suites or [installations(load_mix(Mix(), None, {"en", "zh"}).validation)]
    router = Router.load(arguments.model)
    for suite in map(with_opaque_names, suites) if arguments.opaque_names else suites:
        answers = predict(router, suite, settings)
        predictions = {} if arguments.no_peers else {"fastmcp": fastmcp_predictions(suite)}
        predictions |= {name: [Prediction.of(*answer) for answer in each] for name, each in answers.items()}
        results = {name: by_group(each) for name, each in predictions.items()}
        print(f"## {suite.name}\n\n{markdown(figures_table(results))}\n", flush=True)
        if arguments.out:
            from evaluation.report import write_report  # only a report needs scikit-learn and matplotlib

            save(arguments.out / suite.name, predictions, results)
            write_report(arguments.out / suite.name / "joined", suite, predictions["joined"], {})
        if fallback:
            print(f"{markdown(escalation_table(answers['joined'], fallback))}\n")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.run", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", type=Path, metavar="SUITE", help="a suite or dataset; default: our held-out servers")
    add("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    add("--caution", type=float, default=Settings().caution, metavar="X")
    add("--opaque-names", action="store_true", help="give random names to the tools that have a real description")
    add("--no-peers", action="store_true", help="leave out FastMCP")
    add("--fallback", metavar="URL", help="also report what this OpenAI-compatible endpoint adds")
    add("--fallback-model", default="default", metavar="NAME")
    add("--out", type=Path, metavar="DIR", help="write each suite's predictions, figures and plots here")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: evaluate(arguments))


if __name__ == "__main__":
    sys.exit(main())
