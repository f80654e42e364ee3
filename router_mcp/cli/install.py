"""`router-mcp install CLIENT`: put a client's servers behind the router."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

from router_mcp.cli.arguments import add_client, registration_of, say, silence_logs
from router_mcp.config.loading import load_config
from router_mcp.errors import InputError, RouterError
from router_mcp.install.installing import Installation
from router_mcp.install.own_entry import own_command
from router_mcp.install.registration import Plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_client(parser)
    parser.add_argument(
        "--prepare",
        action=argparse.BooleanOptionalAction,
        help="download the English models and index the tools now (default: ask on a terminal, otherwise don't)",
    )


def run(args: argparse.Namespace) -> None:
    registration = registration_of(args)
    if args.config and not args.config.expanduser().parent.exists():
        raise InputError(f"the folder of {args.config} does not exist; check the path")
    installation = Installation(registration)
    plan = installation.plan()
    if not args.dry_run:
        plan.carry_out()
    for line in plan.report:
        say(f"  {line}")
    if plan.writes:
        _show_files(plan, installation, dry_run=args.dry_run)
    else:
        say(f"The router is in {plan.path} already, and there is nothing more to move.")
    if not args.dry_run and _wants_preparing(args.prepare):
        try:
            _prepare(installation.servers_path)
        except RouterError as error:
            raise RouterError(f"the router is installed, but not prepared: {error}") from None


def _show_files(plan: Plan, installation: Installation, *, dry_run: bool) -> None:
    verb = ("create", "Created") if plan.before is None else ("change", "Changed")
    say(f"Would {verb[0]} {plan.path}" if dry_run else f"{verb[1]} {plan.path}")
    say(f"  router:  {' '.join(own_command())}")
    say(f"  servers: {installation.servers_path}")
    for path in plan.rule_files:
        say(f"  rules:   {path}")
    for path in plan.writes:
        if path.parent.name == "backups":
            say(f"  backup:  {path}")
    if any(part.startswith("archive-v") for part in Path(own_command()[0]).parts):
        say("This router-mcp is in uv's cache, which may be cleaned. Use `uv tool install`, and run this again.")
    title = installation.client.title
    say("Nothing was written." if dry_run else f"Restart {title}. `router-mcp doctor` checks the set-up.")


def _wants_preparing(given: bool | None) -> bool:
    if given is False or (given is None and not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())):
        return False
    from router_mcp.background import NO_MODEL, models_disabled
    from router_mcp.release.pull import is_pulled

    if models_disabled():
        say(f"{NO_MODEL} is set, so there is no model to prepare.")
        return False
    if given:
        return True
    download = "" if is_pulled(None, multilingual=False) else "download the English models, "
    with suppress(EOFError):
        answer = input(
            f"To be ready at the first request, {download}start the servers and index their tools now? [Y/n] "
        )
        return answer.strip().lower() in ("", "y", "yes")
    return False


def _prepare(servers_path: Path) -> None:
    from tqdm import tqdm

    from router_mcp.release.pull import pull
    from router_mcp.router import Router
    from router_mcp.serving.app import look_once

    pull(progress=True, multilingual=False)
    silence_logs()
    say("Starting the servers...")
    tools, absent = look_once(
        load_config([servers_path]),
        lambda fleet: (
            fleet.catalog.tools,
            [key for key, upstream in fleet.upstreams.items() if upstream.state in ("starting", "down")],
        ),
    )
    router = Router.load()
    with tqdm(desc="Indexing", total=len(tools)) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        router.warm(tools, progress=show)
    say(f"{len(tools) - router.unindexed(tools)} of {len(tools)} tools are indexed.")
    if absent:
        say(f"Not started: {', '.join(absent)}. `router-mcp doctor` says why.")
