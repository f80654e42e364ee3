"""Finds the command, and imports only that one."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module

from router_mcp.errors import run_command
from router_mcp.version import NAME

COMMANDS = {
    "select": "pick the tool for one request",
    "pull": "download and prepare the model",
    "tools": "show the catalog, and how much context the router saves",
    "doctor": "check the config, each server and the model",
    "install": "put a client's servers behind the router",
    "uninstall": "give a client its servers back",
    "login": "sign in to a remote server with OAuth",
    "approve": "review the tools whose definitions have changed",
    "ui": "open the page: servers, recent calls, and requests to try",
    "eval": "score the router on your own requests, or find tools that are hard to select",
    "corrections": "list, erase or export what the router has learnt",
}

_DESCRIPTION = """\
One MCP server in front of all your others. Without a command, it serves MCP on stdio:

  router-mcp --upstream servers.json"""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        # A tool's description must not crash a console that lacks its characters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if arguments and arguments[0] in COMMANDS:
        command = arguments.pop(0)
        parser = argparse.ArgumentParser(prog=f"{NAME} {command}", description=f"{_capitalised(COMMANDS[command])}.")
    else:
        command, parser = "serve", _serving_parser(arguments)
    module = import_module(f"router_mcp.cli.{command}")
    module.add_arguments(parser)
    args = parser.parse_args(arguments)
    if command == "serve" and not arguments and sys.stdin.isatty():
        parser.print_help(sys.stderr)
        return 2

    def run() -> int | None:
        try:
            status = module.run(args)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader, such as `head`, has had enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            return 0
        return status

    return run_command(NAME, run)


def _serving_parser(arguments: list[str]) -> argparse.ArgumentParser:
    listed = "".join(f"\n  {name:<13}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog=NAME,
        usage=f"{NAME} [--upstream FILE] [options]\n       {NAME} COMMAND [options]",
        description=_DESCRIPTION,
        epilog=f"commands (each has its own --help):{listed}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    if arguments and not arguments[0].startswith("-"):
        close = get_close_matches(arguments[0], COMMANDS, n=1)
        advice = f"did you mean {close[0]}?" if close else f"use --upstream FILE, or one of {', '.join(COMMANDS)}"
        parser.error(f"there is no command {arguments[0]!r}; {advice}")
    return parser


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
