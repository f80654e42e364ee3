"""`router-mcp login SERVER`: sign in to a remote server."""

import argparse
import asyncio
import threading
import webbrowser

from router_mcp.cli.arguments import add_upstream, say, silence_logs, upstream_paths
from router_mcp.config.entries import Remote
from router_mcp.config.loading import load_config
from router_mcp.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("server", metavar="SERVER", help="the server's key in the config")
    add_upstream(parser)
    parser.add_argument("--no-browser", action="store_true", help="only print the address to open")
    parser.add_argument("--forget", action="store_true", help="sign out: revoke and delete the tokens")


def run(args: argparse.Namespace) -> None:
    from router_mcp.upstreams.transports.logins import LoginFiles
    from router_mcp.upstreams.transports.oauth import has_own_authorization, log_in, log_out

    silence_logs()
    servers = load_config(upstream_paths(args)).servers
    if (entry := servers.get(args.server)) is None:
        raise InputError(f"there is no server {args.server!r}; the servers are: {', '.join(servers) or 'none'}")
    if not isinstance(remote := entry.target, Remote):
        reason = entry.problem or entry.skipped or 'it is a local program; give it its credentials in "env"'
        raise InputError(f"can't sign in to {entry.key!r}: {reason}")
    if has_own_authorization(remote):
        raise InputError(f"{entry.key!r} has an Authorization header in its config; remove that to use OAuth")
    if args.forget:
        neighbours = [
            key
            for key, other in servers.items()
            if key != entry.key and isinstance(other.target, Remote) and other.target.url == remote.url
        ]
        had_login = asyncio.run(log_out(remote, entry.key, neighbours))
        say(f"Signed out of {entry.key}." if had_login else f"There was no login for {entry.key}.")
        return
    wanted = LoginFiles(remote.url, entry.key).wanted_scopes()

    async def open_url(url: str) -> None:
        print(f"To sign in, open this address on this machine: {url}", flush=True)
        if wanted:
            say(f"The server has refused calls for want of these scopes, so they are asked for too: {' '.join(wanted)}")
        if not args.no_browser:
            # Some browsers don't return until they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    issuer = asyncio.run(log_in(remote, open_url, entry.key))
    say(f"Signed in to {entry.key} through {issuer}. Routers that are running will connect by themselves.")
