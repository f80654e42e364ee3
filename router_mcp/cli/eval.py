"""`router-mcp eval`: score the router on the user's own requests, or find the weak spots of their tools."""

import argparse
import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from router_mcp.background import NO_MODEL, models_disabled
from router_mcp.cli.arguments import say, silence_logs
from router_mcp.cli.select import REFERENCE_CATALOG, index_with_a_bar, load_router, read_tools
from router_mcp.config.loading import load_config
from router_mcp.config.redaction import printable
from router_mcp.corrections import read_corrections, wording
from router_mcp.errors import InputError, ModelError
from router_mcp.install.registration import installed_server_files
from router_mcp.release.backends import BACKENDS, ONNX
from router_mcp.scoring import findings, report
from router_mcp.scoring.labelled import Labelled, label, read_rows
from router_mcp.scoring.scores import Attempt, Comparison, Scores
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.settings import Settings

if TYPE_CHECKING:
    from router_mcp.router import Router
    from router_mcp.upstreams.fleet import Fleet

Item = TypeVar("Item")


@dataclass(frozen=True)
class _Offer:
    tools: tuple[Tool, ...] = ()
    settings: Settings = field(default_factory=Settings)
    corrections_count: bool = False
    advice: str = ""
    """Why a tool that a row names may be missing."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    rows, source = parser.add_mutually_exclusive_group(), parser.add_mutually_exclusive_group()
    rows.add_argument(
        "file",
        type=Path,
        nargs="?",
        metavar="FILE",
        help='JSON Lines of {"user_request": ..., "answer": ...}; without it, look for tools that are hard to select',
    )
    rows.add_argument("--corrections", action="store_true", help="score your corrections, as if they were not known")
    source.add_argument(
        "--upstream",
        type=Path,
        action="append",
        metavar="FILE",
        help="a list of servers; may be repeated (default: those that `install` has set up)",
    )
    source.add_argument("--tools", type=Path, metavar="FILE", help="a JSON list of {name, description}")
    add = parser.add_argument
    add("--model", type=Path, metavar="DIR", help="another release, a prepared folder, or a GGUF file")
    add("--compare", type=Path, metavar="DIR", help="a second model, to score on the same requests")
    add("--backend", choices=BACKENDS, default=ONNX, help="the engine")
    add("--caution", type=float, metavar="X", help="from 0 (never refuse) to 1 (always); default: the config's")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    _check(args)
    if not (args.file or args.corrections):
        return _look_for_weak_spots(args, _offer(args))
    offer, rows = _from_corrections(args) if args.corrections else _from_file(args)
    scores = _score(args.model, args, offer, rows)
    if args.compare:
        comparison = Comparison(scores, _score(args.compare, args, offer, rows))
        return _print(args, comparison.to_dict(), report.of_comparison(comparison))
    _print(args, scores.to_dict(), report.of_scores(scores))


def _check(args: argparse.Namespace) -> None:
    """Before any server is started, or any time is spent on the first model."""
    if args.compare and not (args.file or args.corrections):
        raise InputError("--compare needs requests to score; give a FILE of them, or --corrections")
    if args.caution is not None:
        Settings(caution=args.caution)
    for model in filter(None, (args.model, args.compare)):
        if not model.exists():
            raise InputError(f"the model {model} does not exist; check the path")
        if models_disabled():
            raise InputError(f"{model} can't be scored while {NO_MODEL} is set; unset it")


def _offer(args: argparse.Namespace) -> _Offer:
    if args.tools:
        return _Offer(read_tools(args.tools))
    if not (paths := args.upstream or installed_server_files()):
        _note("No servers are installed, so these are the 30 built-in tools. For yours, give --upstream FILE.")
        return _Offer(read_tools(REFERENCE_CATALOG))
    from router_mcp.serving.app import look_once
    from router_mcp.upstreams.catalog.definitions import TOOLS

    config = load_config(paths)
    if args.corrections:
        config = replace(config, options=replace(config.options, learn=False, learnt={}))

    def look(fleet: "Fleet") -> _Offer:
        unlisted = [
            each for each in fleet.upstreams.values() if each.state != "skipped" and not each.inventory.knows(TOOLS)
        ]
        for each in unlisted:
            _note(f"The server {each.key} is left out, since it has listed no tools; `router-mcp doctor` says why.")
        if not fleet.catalog.tools:
            raise InputError("these servers offer no tools; `router-mcp doctor` says why")
        advice = "The tool may be on a server that was left out." if unlisted else ""
        return _Offer(fleet.catalog.tools, config.options.settings, config.options.learn, advice)

    silence_logs()
    return look_once(config, look)


def _from_file(args: argparse.Namespace) -> tuple[_Offer, list[Labelled]]:
    written = read_rows(args.file)
    if any("available_tools" in row for _, row in written) and (args.tools or args.upstream):
        _note('Rows that have "available_tools" are scored among those alone.')
    offer = _Offer() if all(row.get("available_tools") for _, row in written) else _offer(args)
    rows = label(written, args.file, offer.tools, offer.advice)
    taught = {wording(example) for tool in offer.tools for example in tool.examples}
    if offer.corrections_count:
        taught |= {wording(each.request) for each in read_corrections()}
    if count := sum(wording(row.request) in taught for row in rows):
        _note(f"The router has {count} of these requests as examples or corrections, which flatters the scores.")
    return offer, rows


def _from_corrections(args: argparse.Namespace) -> tuple[_Offer, list[Labelled]]:
    if not (corrections := [each for each in read_corrections() if each.request.strip()]):
        raise InputError('there are no corrections; they are kept only with "learn": true in the "router" object')
    offer = _offer(args)
    names = {NONE, *(tool.name for tool in offer.tools)}
    rows = [Labelled(each.id, each.request, each.tool, offer.tools) for each in corrections if each.tool in names]
    if not rows:
        raise InputError("no correction is for one of these tools; give the --upstream FILE that they were made with")
    if count := len(corrections) - len(rows):
        _note(f"Left out {count} of the corrections, whose tools are not on offer.")
    return offer, rows


def _score(model: Path | None, args: argparse.Namespace, offer: _Offer, rows: Sequence[Labelled]) -> Scores:
    from router_mcp.serving.tools.overruling import as_corrected

    router, name = _ready(model, args.backend, offer.tools)
    settings = offer.settings if args.caution is None else replace(offer.settings, caution=args.caution)
    attempts = []
    for row in _with_a_bar(rows, "Scoring"):
        asked = router.select(
            row.request, row.tools, row.history, settings=settings, steps=row.steps, server=row.server
        )
        if offer.corrections_count and row.tools is offer.tools and row.server is None:
            asked = as_corrected(asked, row.request, row.tools, steps_given=bool(row.steps))
        attempts.append(Attempt(row, asked))
    return Scores(name, attempts)


def _look_for_weak_spots(args: argparse.Namespace, offer: _Offer) -> None:
    router, name = _ready(args.model, args.backend, offer.tools)
    tools, never_none = findings.distinct(offer.tools), Settings(caution=0)
    alike = findings.lookalikes(
        _with_a_bar(tools, "Checking"), lambda request: router.select(request, offer.tools, settings=never_none)
    )
    found = [*findings.copies(offer.tools), *alike, *findings.vague(tools)]
    content = {"model": name, "tools": len(offer.tools), "findings": list(map(asdict, found))}
    _print(args, content, report.of_findings(found, len(offer.tools)))


def _ready(model: Path | None, backend: str, tools: tuple[Tool, ...]) -> tuple["Router", str]:
    """A router that has indexed `tools`, and what to call it."""
    router, problem = load_router(model, backend)
    if models_disabled():
        _note(f"{NO_MODEL} is set, so this is selection by keywords.")
        return router, "keywords"
    if problem:
        raise ModelError(problem)
    index_with_a_bar(router, tools)
    return router, str(model or "the bundled model")


def _with_a_bar(items: Sequence[Item], doing: str) -> Iterable[Item]:
    from tqdm import tqdm

    return tqdm(items, desc=doing, delay=2, disable=None, leave=False)


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _print(args: argparse.Namespace, content: dict[str, Any], lines: Iterable[str]) -> None:
    if args.json:
        print(json.dumps(content, indent=2))
    else:
        for line in lines:
            say(line)
