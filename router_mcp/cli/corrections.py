"""`router-mcp corrections`: list, erase or export what the router has learnt on this machine."""

import argparse
import json
import sys
import time
from pathlib import Path

from router_mcp.cli.arguments import say
from router_mcp.errors import InputError
from router_mcp.selection.inputs import NONE
from router_mcp.state import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--erase", nargs="*", metavar="ID", help="erase these, or without an id, all")
    action.add_argument("--export", type=Path, metavar="FILE", help="write them to a new file, as rows to train on")


def run(args: argparse.Namespace) -> None:
    from router_mcp.corrections import (
        ShownTool,
        corrections_file,
        erase_corrections,
        read_corrections,
        unreadable_lines,
    )

    if args.erase is not None:
        erase_corrections(args.erase)
        return say("Erased.")
    corrections = read_corrections()
    if count := unreadable_lines():
        print(f"{count} lines of {corrections_file()} can't be read, and are left as they are.", file=sys.stderr)
    if args.export:
        if args.export.exists():
            raise InputError(f"{args.export} exists; give --export a new file")
        rows = []
        for each in corrections:
            tools = {offer.name: offer.model_dump() for offer in (ShownTool(name=each.tool), *each.offered)}
            # A row needs some tool to choose, even where the answer is none.
            if offered := [tool for name, tool in tools.items() if name != NONE]:
                rows.append({"user_request": each.request, "available_tools": offered, "answer": each.tool})
        write_atomically(args.export, "".join(json.dumps(row) + "\n" for row in rows))
        return say(f"Wrote {len(rows)} rows to {args.export}")
    for each in corrections:
        day = time.strftime("%Y-%m-%d", time.localtime(each.time))
        say(f"{each.id}  {day}  {each.source}  {each.selected} -> {each.tool}  {each.request}")
    if not corrections:
        say('No corrections. They are kept only with "learn": true in the "router" object of the config.')
