"""Make one selection, and print the tool's name or `none`."""

import argparse
import json
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from router_mcp.background import NO_MODEL, models_disabled
from router_mcp.config.redaction import printable
from router_mcp.errors import InputError, ModelError
from router_mcp.release.backends import BACKENDS, ONNX
from router_mcp.selection.inputs import Tool, parse_request, parse_steps, parse_tools
from router_mcp.selection.result import Selection, shorten
from router_mcp.selection.settings import Settings

if TYPE_CHECKING:
    from router_mcp.router import Router

REFERENCE_CATALOG = Path(__file__).parent.parent / "reference_catalog.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("request", metavar="REQUEST", help='what should be done, such as "warm up the cabin"')
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--upstream", type=Path, action="append", metavar="FILE", help="choose among these servers' tools"
    )
    source.add_argument("--tools", type=Path, metavar="FILE", help="choose among a JSON list of {name, description}")
    parser.add_argument("--step", action="append", metavar="PHRASE", help="one step of the request; may be repeated")
    parser.add_argument("--server", metavar="KEY", help="choose only among this server's tools")
    parser.add_argument("--json", action="store_true", help="print the whole answer")
    parser.add_argument("--caution", type=float, metavar="X", help="from 0 (never refuse) to 1 (always); default 0.5")
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release, a prepared folder, or a GGUF file")
    parser.add_argument("--backend", choices=BACKENDS, default=ONNX, help="the engine")


def read_tools(path: Path) -> tuple[Tool, ...]:
    """A list of tools, or an object that has one, as the result of tools/list does."""
    from router_mcp.config.documents import read_document

    content = read_document(path)
    if isinstance(content, Mapping):
        content = content.get("tools", content.get("available_tools"))
    try:
        return parse_tools(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_router(model: Path | None, backend: str) -> tuple["Router", str | None]:
    """A router, and why it has no model if it has none."""
    from router_mcp.release.pull import is_pulled, pull
    from router_mcp.router import Router

    if models_disabled():
        return Router.keywords(), f"{NO_MODEL} is set"
    try:
        if not is_pulled(model, backend, multilingual=False):
            pull(model, progress=True, backend=backend, multilingual=False)
        return Router.load(model, backend=backend), None
    except ModelError as error:
        # Whoever names a model wants that model's answer, and no other.
        if model:
            raise
        return Router.keywords(), str(error)


def index_with_a_bar(router: "Router", tools: tuple[Tool, ...]) -> None:
    """A command has no background to leave new tools to."""
    from tqdm import tqdm

    with tqdm(desc="Indexing", unit="tool", total=len(tools), delay=2, disable=None, leave=False) as bar:
        router.index(tools, progress=lambda done, _: bar.update(done - bar.n))


def run(args: argparse.Namespace) -> None:
    from router_mcp.selection.decision import without_model

    request, steps = parse_request(args.request), parse_steps(args.step)

    def select(tools: tuple[Tool, ...], settings: Settings) -> Selection:
        if args.caution is not None:
            settings = replace(settings, caution=args.caution)
        router, problem = load_router(args.model, args.backend)
        index_with_a_bar(router, tools)
        selection = router.select(request, tools, settings=settings, steps=steps, server=args.server)
        return without_model(selection, problem) if problem else selection

    if args.upstream:
        from router_mcp.config.loading import load_config
        from router_mcp.serving.app import select_once
        from router_mcp.serving.tools.overruling import as_corrected

        def select_as_corrected(tools: tuple[Tool, ...], settings: Settings) -> Selection:
            return as_corrected(select(tools, settings), request, tools, steps_given=bool(steps))

        corrections_count = args.server is None and load_config(args.upstream).options.learn
        selection = select_once(args.upstream, select_as_corrected if corrections_count else select, request)
    else:
        selection = select(read_tools(args.tools or REFERENCE_CATALOG), Settings())
    if args.json:
        print(json.dumps(selection.to_dict(), indent=2))
        return
    if selection.note:
        print(printable(selection.note), file=sys.stderr)
    for number, step in enumerate(selection.steps, start=1):
        print(printable(f"step {number}: {step.selection.selected_tool}, for {shorten(step.step)!r}"), file=sys.stderr)
    print(selection.selected_tool)
