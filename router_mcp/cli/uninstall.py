"""`router-mcp uninstall CLIENT`: give a client its servers back."""

import argparse

from router_mcp.cli.arguments import add_client, registration_of, say
from router_mcp.install.uninstalling import plan_uninstall


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_client(parser)


def run(args: argparse.Namespace) -> None:
    registration = registration_of(args)
    if (plan := plan_uninstall(registration)) is None:
        say(f"`router-mcp install` has not changed {registration.path}, so there is nothing to undo.")
        return
    if not args.dry_run:
        plan.carry_out()
    for line in plan.report:
        say(f"  {line}")
    if args.dry_run:
        say(f"Would restore {plan.path}. Nothing was written.")
        return
    say(f"{'Removed' if plan.after is None else 'Restored'} {plan.path}. Restart {registration.client.title}.")
    if (backups := registration.folder / "backups").exists():
        say(f"Backups, which may hold secrets, remain in {backups}")
