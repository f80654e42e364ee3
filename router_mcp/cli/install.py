"""`router-mcp install CLIENT`: put a client's servers behind the router."""

import argparse
from pathlib import Path

from router_mcp.cli.arguments import add_client, registration_of, say
from router_mcp.errors import InputError
from router_mcp.install.installing import Installation
from router_mcp.install.own_entry import own_command


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_client(parser)


def run(args: argparse.Namespace) -> None:
    registration = registration_of(args)
    title = registration.client.title
    if args.config and not args.config.expanduser().parent.exists():
        raise InputError(f"the folder of {args.config} does not exist; check the path")
    installation = Installation(registration)
    plan = installation.plan()
    if not args.dry_run:
        plan.carry_out()
    for line in plan.report:
        say(f"  {line}")
    if not plan.writes:
        say(f"The router is in {plan.path} already, and there is nothing more to move.")
        return
    verb = ("create", "Created") if plan.before is None else ("change", "Changed")
    say(f"Would {verb[0]} {plan.path}" if args.dry_run else f"{verb[1]} {plan.path}")
    say(f"  router:  {' '.join(own_command())}")
    say(f"  servers: {installation.servers_path}")
    for path in plan.rule_files:
        say(f"  rules:   {path}")
    for path in plan.writes:
        if path.parent.name == "backups":
            say(f"  backup:  {path}")
    if any(part.startswith("archive-v") for part in Path(own_command()[0]).parts):
        say("This router-mcp is in uv's cache, which may be cleaned. Use `uv tool install`, and run this again.")
    say("Nothing was written." if args.dry_run else f"Restart {title}. `router-mcp doctor` checks the set-up.")
