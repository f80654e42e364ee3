"""Arguments and output that several commands share."""

import argparse
import logging
from pathlib import Path

from router_mcp.config.redaction import printable
from router_mcp.errors import InputError
from router_mcp.install.clients import ALIASES, CLIENTS, UNSUPPORTED, config_path
from router_mcp.install.registration import Registration, installed_server_files


def add_upstream(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--upstream",
        type=Path,
        action="append",
        metavar="FILE",
        help="a list of servers; may be repeated (default: those that `install` has set up)",
    )


def upstream_paths(args: argparse.Namespace) -> list[Path]:
    if paths := args.upstream or installed_server_files():
        return paths
    raise InputError("there are no servers yet; give --upstream FILE, or run `router-mcp install CLIENT`")


def add_client(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "client",
        type=_client_name,
        choices=CLIENTS,
        metavar="CLIENT",
        help=f"one of {', '.join(CLIENTS)}",
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="the client's file, if not its user-wide one")
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")


def _client_name(given: str) -> str:
    if title := UNSUPPORTED.get(given.lower()):
        raise argparse.ArgumentTypeError(
            f"{title} is not supported, since it keeps its servers in YAML; add `router-mcp --upstream FILE` by hand"
        )
    return ALIASES.get(given.lower(), given.lower())


def registration_of(args: argparse.Namespace) -> Registration:
    client = CLIENTS[args.client]
    return Registration(client, args.config or config_path(client))


def say(line: str = "") -> None:
    """Print text that may come from a config or an upstream."""
    print(printable(line))


def silence_logs() -> None:
    """For commands that report on each server themselves."""
    logging.disable(logging.CRITICAL)
