"""Tune the router's encoders for your servers: python -m training.tune --upstream FILE --out DIR"""

import argparse
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import transformers

from data.formats import Suite
from router_mcp.cli.arguments import upstream_paths
from router_mcp.cli.select import read_tools
from router_mcp.config.loading import load_config
from router_mcp.engines.chat import EndpointModel
from router_mcp.errors import InputError, run_command
from router_mcp.release.manifest import BUNDLED, MANIFEST, read_manifest
from router_mcp.selection.inputs import Tool
from router_mcp.selection.settings import Endpoint
from router_mcp.serving.app import look_once
from router_mcp.upstreams.fleet import Fleet
from training.assemble import assemble
from training.config import CONFIGS, model_folder, positive, read_config
from training.forecast import duration
from training.starting_points import read_starting_point
from training.tune.material import HELD_OUT_EVERY, divide, own_rows, read_labelled, row_of
from training.tune.runs import TuneConfig, discard_scratch, train
from training.tune.verdict import OTHERS, OWN, other_servers, outcomes, recalibrate, verdict
from training.tune.writer import write_requests

WORK = "work"
API_KEY = "ROUTER_MCP_TUNE_API_KEY"
ENDPOINT_SECONDS = 600
FEWEST_HELD_OUT = 5
# Fitted to the example in docs/tuning.md: operations to train on a request once, with its share of tools and of
# replayed rows, and to judge one.
OPERATIONS_TO_TRAIN, OPERATIONS_TO_JUDGE = 6e9, 1.25e10


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _catalog(arguments: argparse.Namespace) -> tuple[Tool, ...]:
    def look(fleet: Fleet) -> tuple[Tool, ...]:
        listed = {tool.server for tool in fleet.catalog.tools}
        for name in (name for name in fleet.upstreams if name not in listed):
            _say(f"{name!r} gave no tools, and is left out; `router-mcp doctor` says why.")
        return fleet.catalog.tools

    tools = read_tools(arguments.tools) if arguments.tools else look_once(load_config(upstream_paths(arguments)), look)
    if not tools:
        raise InputError("there are no tools to tune for; check the servers with `router-mcp doctor`")
    return tools


def _expected_seconds(requests: int, config: TuneConfig) -> float:
    matrix, started, products = np.ones((512, 512), np.float32), time.monotonic(), 0
    while (spent := time.monotonic() - started) < 0.5:
        np.dot(matrix, matrix)
        products += 1
    passes = requests * (1 - 1 / HELD_OUT_EVERY) * (config.encoder.epochs + config.multilingual.epochs)
    judged = 3 * requests / HELD_OUT_EVERY + 2 * config.other_rows
    return (passes * OPERATIONS_TO_TRAIN + judged * OPERATIONS_TO_JUDGE) / (products * 2 * len(matrix) ** 3 / spent)


def tune(arguments: argparse.Namespace) -> None:
    out, work, init = arguments.out, arguments.out / WORK, arguments.init
    if out.exists() and not work.is_dir() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and holds something else; give --out a new folder")
    if out.resolve() == init.resolve():
        raise InputError("--init and --out are the same folder; give --out a new one")
    if not arguments.endpoint and not arguments.requests:
        raise InputError("give --endpoint URL to have requests written, or --requests FILE with your own")
    config, version = read_config(arguments.config, TuneConfig), read_manifest(init).version
    read_starting_point(init)
    options = {"model": arguments.endpoint_model, "timeout_seconds": ENDPOINT_SECONDS, "api_key": os.getenv(API_KEY)}
    endpoint = Endpoint(url=arguments.endpoint, **options) if arguments.endpoint else None

    tools = _catalog(arguments)
    own, rows = own_rows(tools), [row for path in arguments.requests for row in read_labelled(path, tools)]
    count = len(own) + len(rows) + (arguments.per_tool * len(tools) if endpoint else 0)
    beside = ", after the endpoint has written its requests" if endpoint else ""
    _say(f"{len(tools)} tools and about {count} requests. Expect {duration(_expected_seconds(count, config))}{beside}.")
    if endpoint:
        written = write_requests(EndpointModel(endpoint), tools, arguments.per_tool, work / "replies")
        rows += [row_of(request, answer) for request, answer in written]
    material = divide(tools, own, rows)
    if len(material.held_out) < FEWEST_HELD_OUT:
        raise InputError(
            f"only {len(material.held_out)} requests can be held out to judge by; "
            f"give at least {FEWEST_HELD_OUT * HELD_OUT_EVERY} different ones, or raise --per-tool"
        )
    _say(f"Training on {len(material.taught)} requests, and holding out {len(material.held_out)}.")

    runs = train(tools, material.taught, init, config, work)
    # It is there only if this very tuning was finished before.
    (out / MANIFEST).unlink(missing_ok=True)
    assemble(runs, out, f"{version.removesuffix('-tuned')}-tuned", init)
    discard_scratch(work)

    # The router treats corrections as examples, so both models are judged with them.
    examples = {tool.name: tuple(row.request for row in own if row.answer == tool.name) for tool in tools}
    offered = {tool.name: replace(tool, examples=examples[tool.name]) for tool in tools}
    suites = {OWN: Suite(OWN, offered, tuple(material.held_out)), OTHERS: other_servers(tools, config.other_rows)}
    recalibrate(out, suites[OWN])
    print(verdict(outcomes(init, suites, "Before"), outcomes(out, suites, "After"), out.resolve()))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.tune", description=__doc__)
    source, add = parser.add_mutually_exclusive_group().add_argument, parser.add_argument
    source("--upstream", type=Path, action="append", metavar="FILE", help="a list of servers; default: those installed")
    source("--tools", type=Path, metavar="FILE", help="a JSON list of tools, instead of servers")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for --model; an unfinished one resumes")
    add("--endpoint", metavar="URL", help=f"an OpenAI-compatible endpoint that writes requests; its key is {API_KEY}")
    add("--endpoint-model", default="default", metavar="NAME", help="the model to ask there")
    add("--per-tool", type=positive, default=16, metavar="N", help="requests to write for each tool; default 16")
    add("--requests", type=Path, action="append", default=[], metavar="FILE", help="labelled requests, as JSON Lines")
    add("--init", type=model_folder, default=BUNDLED, metavar="DIR", help="the release to start from; default: bundled")
    add("--config", type=Path, default=CONFIGS / "tune.yaml", metavar="FILE", help="learning rates and epochs")
    arguments = parser.parse_args(argv)
    # Its reports on loading would bury ours.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return run_command(parser.prog, lambda: tune(arguments))
