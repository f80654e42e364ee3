"""`router-mcp approve`: review the tools whose definitions have changed."""

import argparse
import json
import tempfile
from pathlib import Path

from router_mcp.cli.arguments import say, silence_logs
from router_mcp.errors import InputError, RouterError
from router_mcp.upstreams.approvals import (
    Approvals,
    all_records,
    approvals_folder,
    approve,
    read_record,
    unrecorded_marks,
)
from router_mcp.upstreams.catalog.catalog import SEPARATOR


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="SERVER__TOOL, or SERVER for all of its tools; without any, only show"
    )
    parser.add_argument("--all", action="store_true", help="approve every change")
    parser.add_argument(
        "--upstream",
        type=Path,
        action="append",
        metavar="FILE",
        help="first start these servers, and look at their tools",
    )


def run(args: argparse.Namespace) -> None:
    _check_writable()
    if args.upstream:
        _look_at_servers(args.upstream)
    waiting = [(path, record, name) for path, record in all_records() for name in sorted(record.waiting)]
    for wanted in args.names:
        if not any(wanted in _spellings(record, name) for _, record, name in waiting):
            _check_recorded()
            raise InputError(f"no change to {wanted!r} is waiting; `router-mcp approve` lists those that are")
    # A server whose entry was edited has several records, which may hold the same change.
    seen = set()
    for path, record, name in waiting:
        change = (record.server, name, record.waiting[name].fingerprint)
        if args.all or set(args.names) & set(_spellings(record, name)):
            approve(path, name, record.waiting[name])
            if change not in seen:
                say(f"Approved {_spellings(record, name)[0]}")
        elif not args.names and change not in seen:
            _show(record, name)
        seen.add(change)
    _check_recorded()
    if not waiting:
        say("No tool has changed.")
    elif not (args.all or args.names):
        say("Approve with `router-mcp approve NAME`, or `router-mcp approve --all`.")


def _check_writable() -> None:
    """Routers could have recorded nothing here. The attempt also prompts those that are running to try again."""
    try:
        approvals_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=approvals_folder(), buffering=0) as probe:
            probe.write(b"\n")
    except OSError as error:
        raise RouterError(
            f"{approvals_folder()} can't be written ({error.strerror}), so changes can be neither recorded nor "
            "approved; free some space or correct its permissions"
        ) from None


def _look_at_servers(paths: list[Path]) -> None:
    from router_mcp.config.loading import load_config
    from router_mcp.serving.app import look_once

    silence_logs()
    look_once(load_config(paths), lambda fleet: None)


def _check_recorded() -> None:
    if not (marks := unrecorded_marks()):
        return
    records = (read_record(mark.with_suffix(".json")) for mark in marks)
    servers = ", ".join(repr(record.server) if record else "a server" for record in records)
    raise RouterError(
        f"tools of {servers} have changed, but the router could not record how; run `router-mcp approve --upstream "
        f"FILE` to look again. If that server is gone, delete {', '.join(map(str, marks))}"
    )


def _spellings(record: Approvals, name: str) -> tuple[str, str]:
    return f"{record.server}{SEPARATOR}{name}", record.server


def _show(record: Approvals, name: str) -> None:
    """Nothing is cut short: what was slipped in may be at the very end."""
    definition, earlier = dict(record.waiting[name].definition), record.approved.get(name)
    say(f"{_spellings(record, name)[0]} ({'changed' if earlier else 'new'})")
    if earlier:
        say(f"  was:  {earlier.description}")
    say(f"  now:  {definition.pop('description', '')}")
    say(f"  with: {json.dumps({key: value for key, value in definition.items() if key != 'name'})}")
    say()
