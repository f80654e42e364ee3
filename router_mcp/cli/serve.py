"""`router-mcp --upstream FILE`: serve MCP."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from router_mcp.errors import InputError
from router_mcp.release.backends import BACKENDS, ONNX, check_backend
from router_mcp.version import NAME, installed_version

if TYPE_CHECKING:
    from router_mcp.config.loading import Config
    from router_mcp.serving.http.access import Listener


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(NAME, installed_version())
        parser.exit()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--upstream", type=Path, action="append", default=[], metavar="FILE", help="a list of servers; may be repeated")
    add(
        "--mode",
        choices=("select", "route", "all"),
        default="select",
        help="select: find and call tools (default); route: only find them; all: offer every tool",
    )
    add("--http", metavar="[HOST:]PORT", help="serve over HTTP instead of stdio; HOST defaults to 127.0.0.1")
    add("--allow-host", action="append", default=[], metavar="NAME", help="another name that HTTP clients may use")
    add("--model", type=Path, metavar="DIR", help="another release, a prepared folder, or a GGUF file")
    add("--backend", choices=BACKENDS, default=ONNX, help="the engine that runs the model")
    add("--caution", type=float, metavar="X", help="from 0 (never answer none) to 1 (always); the default is 0.5")
    add("--verbose", action="store_true", help="also log each forwarded call")
    add("--version", action=_ShowVersion, nargs=0, help="show the version and exit")


def run(args: argparse.Namespace) -> NoReturn:
    import logging

    from router_mcp.config.recursion import mark_as_served
    from router_mcp.selection.settings import Settings
    from router_mcp.serving.logs import start_logging

    if args.caution is not None:
        Settings(caution=args.caution)
    if args.model and not args.model.exists():
        raise InputError(f"--model {args.model} does not exist; give a folder that `router-mcp pull` has prepared")
    check_backend(args.backend, args.model)
    listener = None
    if args.http is not None:
        from router_mcp.serving.http.access import listen

        listener = listen(args.http, args.allow_host)
    config = _load(args.upstream, listener)
    with mark_as_served(config.paths):
        start_logging(logging.DEBUG if args.verbose else logging.INFO)
        if not args.upstream:
            logging.getLogger(__name__).info("no --upstream file: selections must bring their own tools")
        _serve(args, config, listener)
    logging.shutdown()
    sys.stderr.flush()
    # A thread may be deep in a download or in native code, and the interpreter would wait for it or crash under it.
    os._exit(0)


def _serve(args: argparse.Namespace, config: "Config", listener: "Listener | None") -> None:
    import asyncio
    import gc

    # Importing makes a few hundred thousand objects that live for ever. Collecting among them is wasted time.
    gc.disable()
    from router_mcp.background import BackgroundRouter
    from router_mcp.serving.app import serve

    gc.freeze()
    gc.enable()
    router = BackgroundRouter(args.model, args.backend)
    options = {"mode": args.mode, "caution": args.caution, "listener": listener}
    asyncio.new_event_loop().run_until_complete(
        serve(config, lambda: _load(args.upstream, listener), router, **options)
    )
    router.close()


def _load(paths: list[Path], listener: "Listener | None") -> "Config":
    from router_mcp.config.entries import Remote, ServerEntry
    from router_mcp.config.loading import load_config
    from router_mcp.config.recursion import OWN_ENTRY

    config = load_config(paths)
    for key, entry in config.servers.items():
        if listener and isinstance(entry.target, Remote) and listener.is_own_url(entry.target.url):
            config.servers[key] = ServerEntry(key=key, skipped=OWN_ENTRY)
    return config
