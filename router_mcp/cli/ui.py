"""`router-mcp ui`: open the page for the servers that `install` has set up."""

import argparse
import os
import secrets
import sys
import threading
import webbrowser
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from router_mcp.cli.arguments import add_upstream, say, silence_logs
from router_mcp.config.loading import load_config
from router_mcp.errors import InputError, RouterError
from router_mcp.install.clients import CLIENTS, config_paths
from router_mcp.install.registration import Registration, installed_server_files
from router_mcp.release.backends import BACKENDS, ONNX, check_backend


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_upstream(parser)
    add = parser.add_argument
    add("--port", type=int, default=0, help="on 127.0.0.1 (default: any free one)")
    add("--no-browser", action="store_true", help="only print the page's address")
    add("--model", type=Path, metavar="DIR", help="the model that requests are tried with")
    add("--backend", choices=BACKENDS, default=ONNX, help="the engine that runs the model")
    add("--erase", action="store_true", help="erase the record of selections and calls, and exit")


def run(args: argparse.Namespace) -> None:
    from router_mcp.serving.activity.record import erase, read_routers

    if args.erase:
        erase()
        return say("Erased the record of selections and calls.")
    if not 0 <= args.port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {args.port}")
    if args.model and not args.model.exists():
        raise InputError(f"--model {args.model} does not exist; give a folder that `router-mcp pull` has prepared")
    check_backend(args.backend, args.model)
    given = load_config(args.upstream).paths if args.upstream else ()
    if not (given or installed_server_files() or any(router.state != "ended" for router in read_routers())):
        raise InputError("there are no servers yet; give --upstream FILE, or run `router-mcp install CLIENT`")
    _serve(args, given)


def _serve(args: argparse.Namespace, given: tuple[Path, ...]) -> None:
    import asyncio

    from router_mcp.background import BackgroundRouter
    from router_mcp.serving.http.access import listen
    from router_mcp.serving.http.ui import Files, name_of, serve_ui

    def names() -> dict[Files, str]:
        installed: dict[Files, str] = {(file.absolute(),): _client_of(file) for file in installed_server_files()}
        return {given: installed.get(given) or name_of(given)} if given else installed

    try:
        # The machine's other users can reach the port too.
        listener = replace(listen(str(args.port), []), token=secrets.token_urlsafe(24))
    except RouterError as error:
        raise RouterError(str(error).replace("address with --http", "--port")) from None
    address = f"{listener.url}/#token={listener.token}"
    print(f"The page is at {address}\nPress Ctrl+C to stop.", flush=True)
    if not args.no_browser:
        # A browser for the terminal returns only when it is closed.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    silence_logs()
    asyncio.new_event_loop().run_until_complete(serve_ui(listener, BackgroundRouter(args.model, args.backend), names))
    sys.stderr.flush()
    # A thread may be deep in a download or in native code, and the interpreter would wait for it or crash under it.
    os._exit(0)


def _client_of(servers_file: Path) -> str:
    """With the client's own file, if that is a project's."""
    folder = servers_file.parent
    client = next((each for each in CLIENTS.values() if folder.name.startswith(f"{each.name}-")), None)
    if client is None:
        return folder.name
    with suppress(OSError):
        receipt = Registration(client, folder, folder).readable_record()
        if receipt and receipt.path and receipt.path not in config_paths(client):
            return f"{client.title} ({receipt.path})"
    return client.title
