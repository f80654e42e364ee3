"""`router-mcp uninstall CLIENT`: give a client its servers back."""

import argparse

from router_mcp.cli.arguments import add_client, registration_of, say
from router_mcp.install.clients import config_paths
from router_mcp.install.registration import Plan, Registration, installed_server_files, routers_in
from router_mcp.install.uninstalling import plan_uninstall


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_client(parser)


def run(args: argparse.Namespace) -> None:
    usual = registration_of(args)
    client, found = usual.client, False
    for path in [usual.path] if args.config else config_paths(client):
        # The newest first. Release 0.2.0 added a second router to a file that had been moved.
        for folder in reversed(routers_in(client, path).values() or [Registration(client, path).folder]):
            registration = Registration(client, path, folder)
            if plan := plan_uninstall(registration):
                found = True
                _undo(registration, plan, dry_run=args.dry_run)
    if found:
        return
    say(f"`router-mcp install` has not changed {usual.path}, so there is nothing to undo.")
    for file in installed_server_files():
        if file.parent.name.startswith(f"{client.name}-"):
            say(f"Another file of {client.title}'s has its servers in {file}; name that file with --config.")


def _undo(registration: Registration, plan: Plan, *, dry_run: bool) -> None:
    if not dry_run:
        plan.carry_out()
    for line in plan.report:
        say(f"  {line}")
    if dry_run:
        say(f"Would restore {plan.path}. Nothing was written.")
        return
    say(f"{'Removed' if plan.after is None else 'Restored'} {plan.path}. Restart {registration.client.title}.")
    if (backups := registration.folder / "backups").exists():
        say(f"Backups, which may hold secrets, remain in {backups}")
