"""`router-mcp approve`: review the tools whose definitions have changed."""

import argparse
import json

from router_mcp.cli.arguments import say
from router_mcp.errors import InputError
from router_mcp.upstreams.approvals import Approvals, approvals_folder, approve, read_record
from router_mcp.upstreams.catalog.catalog import SEPARATOR


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="SERVER__TOOL, or SERVER for all of its tools; without any, only show"
    )
    parser.add_argument("--all", action="store_true", help="approve every change")


def run(args: argparse.Namespace) -> None:
    records = ((path, read_record(path)) for path in sorted(approvals_folder().glob("*.json")))
    waiting = [(path, record, name) for path, record in records if record for name in sorted(record.waiting)]
    for wanted in args.names:
        if not any(wanted in _spellings(record, name) for _, record, name in waiting):
            raise InputError(f"no change to {wanted!r} is waiting; `router-mcp approve` lists those that are")
    for path, record, name in waiting:
        if args.all or set(args.names) & set(_spellings(record, name)):
            approve(path, name, record.waiting[name])
            say(f"Approved {_spellings(record, name)[0]}")
        elif not args.names:
            _show(record, name)
    if not waiting:
        say("No tool has changed.")
    elif not (args.all or args.names):
        say("Approve with `router-mcp approve NAME`, or `router-mcp approve --all`.")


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
