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
from evaluation.chat_models import open_chat_model
from evaluation.escalation import escalation_to
from evaluation.peers import fastmcp_predictions
from evaluation.tables import markdown
from router_mcp import Fallback, Router, Selection, Settings
from router_mcp.engines.chat import ChatModel, EndpointModel
from router_mcp.errors import run_command
from router_mcp.selection.calibration import completed
from router_mcp.selection.decision import decide
from router_mcp.selection.request.copies import group_copies
from router_mcp.state import write_atomically

FORMAT_VERSION = 1
ABLATIONS = ("encoder", "small_model")
WITHOUT_STEPS = "joined, without steps"


def predict(router: Router, suite: Suite, settings: Settings) -> dict[str, list[tuple[Row, Selection]]]:
    """The router's answers as `joined`, and those of each of its parts alone."""
    keywords, answers = Router(router.calibration), defaultdict(list)
    calibration = completed(router.calibration)
    for row, tools in tqdm(offers(suite), suite.name, len(suite.rows), disable=None):
        asked = (row.request, tools, row.history)
        selection, evidence = router.explain(*asked, settings=settings, steps=row.steps)
        answers["keywords"].append((row, keywords.select(*asked, settings=settings, steps=row.steps)))
        if row.steps:
            answers[WITHOUT_STEPS].append((row, router.select(*asked, settings=settings)))
        for name in (name for name in ABLATIONS if name in calibration):
            # Where the small model is not asked, there is nothing to take away.
            is_read = evidence is not None and evidence.small_model is not None and not selection.steps
            alone = decide(evidence, calibration[name], settings.caution) if evidence and is_read else selection
            answers[name].append((row, alone))
        answers["joined"].append((row, selection))
    return answers


def figures_table(results: dict[str, dict[str, Figures]]) -> list[list[str]]:
    table = [["rows", "with a tool + without", "selector", "first %", "selected %", "top 5 %", "none %", "ECE"]]
    table[0] += ["callable %", "schemas", "characters", "needed callable %", "schemas a step"]
    for group in results["joined"]:
        for selector, groups in results.items():
            if each := groups.get(group):
                choice = [
                    *map(str, (each.first, each.selected, each.top5, each.none)),
                    _rounded(each.calibration_error, 3),
                ]
                answer = [str(each.callable), _rounded(each.schemas, 2), _rounded(each.characters, 0)]
                task = [str(each.needed), _rounded(each.schemas_a_step, 2)]
                table.append([group, f"{each.selected.rows} + {each.none.rows}", selector, *choice, *answer, *task])
    return table


def _rounded(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def wrong_copies(suite: Suite, predictions: Sequence[Prediction]) -> int:
    """The answers that are sure of the right tool on the wrong one of its servers."""
    firsts = dict(zip(suite.tools, group_copies(list(suite.tools.values())), strict=True))
    return sum(
        each.is_sure and not each.is_right and firsts[each.selected] in map(firsts.get, each.row.right)
        for each in predictions
    )


def save(out: Path, predictions: dict[str, list[Prediction]], results: dict[str, dict[str, Figures]]) -> None:
    lines: Iterable[dict[str, object]] = (
        {"selector": name, "id": p.row.id, "user_request": p.row.request, "answer": p.row.answer}
        | {"selected": p.selected, "right": p.is_right, "confidence": p.confidence, "ranking": p.ranking}
        | {"callable": p.callable}
        for name, each in predictions.items()
        for p in each
    )
    write_atomically(out / "predictions.jsonl", "".join(json.dumps(line) + "\n" for line in lines), mode=0o644)
    selectors = {name: {group: asdict(each) for group, each in groups.items()} for name, groups in results.items()}
    summary = {"format_version": FORMAT_VERSION, "selectors": selectors}
    write_atomically(out / "summary.json", json.dumps(summary, indent=2) + "\n", mode=0o644)


def _open_fallback(model: str, name: str) -> ChatModel:
    return EndpointModel(Fallback(url=model, model=name)) if "://" in model else open_chat_model(model)


def evaluate(arguments: argparse.Namespace) -> None:
    settings = Settings(caution=arguments.caution, always_read=arguments.always_read)
    fallback = arguments.fallback and _open_fallback(arguments.fallback, arguments.fallback_model)
    suites = [read_suite(path) for path in arguments.suites]
    suites = suites or [installations(load_mix(Mix(), None, {"en", "zh"}).validation)]
    router = Router.load(arguments.model)
    for suite in map(with_opaque_names, suites) if arguments.opaque_names else suites:
        answers = predict(router, suite, settings)
        predictions = {} if arguments.no_peers else {"fastmcp": fastmcp_predictions(suite)}
        if base := getattr(arguments, "plain_encoder", None):
            from evaluation.plain_encoder import plain_encoder_predictions  # only this needs torch

            predictions["plain encoder"] = plain_encoder_predictions(suite, base)
        predictions |= {name: [Prediction.of(*answer) for answer in each] for name, each in answers.items()}
        results = {name: by_group(each) for name, each in predictions.items()}
        print(f"## {suite.name}\n\n{markdown(figures_table(results))}\n", flush=True)
        if len(set(group_copies(list(suite.tools.values())))) < len(suite.tools):
            print(f"Sure of the wrong copy of a server: {wrong_copies(suite, predictions['joined'])} times\n")
        if arguments.out:
            from evaluation.report import write_report  # only a report needs scikit-learn and matplotlib

            save(arguments.out / suite.name, predictions, results)
            write_report(arguments.out / suite.name / "joined", suite, predictions["joined"], {})
        if fallback:
            print(f"{markdown(escalation_to(fallback, answers['joined'], Fallback.below))}\n")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.run", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", type=Path, metavar="SUITE", help="a suite or dataset; default: our held-out servers")
    add("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    add("--caution", type=float, default=Settings().caution, metavar="X")
    add("--always-read", action="store_true", help="have the small model read every request")
    add("--opaque-names", action="store_true", help="give random names to the tools that have a real description")
    add("--no-peers", action="store_true", help="leave out FastMCP")
    add("--plain-encoder", metavar="ID", help="also score this sentence encoder, as downloaded")
    add("--fallback", metavar="MODEL", help="also report what this adds: an OpenAI-compatible URL, or a local model")
    add("--fallback-model", default="default", metavar="NAME")
    add("--out", type=Path, metavar="DIR", help="write each suite's predictions, figures and plots here")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: evaluate(arguments))


if __name__ == "__main__":
    sys.exit(main())
