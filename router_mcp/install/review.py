"""Finds a client's rules that name a server behind the router, and says whether they still hold."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from router_mcp.config.entries import matches
from router_mcp.config.loading import Config, load_config
from router_mcp.install.carrying import Candidate, Obstacle, holds, lifted_questions, lost_approvals, terms_of
from router_mcp.install.clients import CLIENTS, Client, config_paths
from router_mcp.install.draft import Draft, as_table
from router_mcp.install.registration import SERVERS_FILE, Registration
from router_mcp.install.rulebooks.rulebook import Rule, Rulebook
from router_mcp.install.rulebooks.shelf import rulebook_of

Finding = tuple[Literal["ok", "note", "FAIL"], str]


def review(servers_path: Path) -> Iterator[Finding]:
    """Nothing for a file that `install` didn't make."""
    folder = servers_path.parent
    client = next((each for each in CLIENTS.values() if folder.name.startswith(f"{each.name}-")), None)
    if client is None or servers_path.name != SERVERS_FILE or folder.parent.name != "clients":
        return
    draft = Draft()
    hints = draft.table(servers_path, "router")
    registrations = (Registration(client, path, folder) for path in _places(client, folder, hints))
    found = next(((each, key) for each in registrations if (key := each.entry_key())), None)
    if found is None:
        yield "note", f"{client.title}: no file of its own starts {servers_path}; if one was moved, install it again"
        return
    registration, entry_key = found
    workspace = Path(hints["workspace"]) if "workspace" in hints else None
    book = rulebook_of(client, registration.path, workspace, entry_key, draft)
    where = "" if registration.is_user_wide() else f" --config {registration.path}"
    fix = f"run `router-mcp install {client.name}{where}` again"
    config = load_config([servers_path])
    for name, entry in draft.table(servers_path, client.servers_key).items():
        if name in config.servers and not config.servers[name].skipped:
            for verdict, text in _review_server(book, Candidate(name, as_table(entry), is_behind=True), config, fix):
                yield verdict, f"{client.title}, server {name}: {text}"


def _review_server(book: Rulebook, server: Candidate, config: Config, fix: str) -> Iterator[Finding]:
    try:
        terms = terms_of(book, server, config.options.max_name_length)
    except Obstacle as obstacle:
        yield "FAIL", f"{obstacle}; {fix}, which gives the server back"
        return
    for routed, rule in terms.by_tool:
        if _is_enforced(config, server.name, routed, rule) and (rule.decision == "deny" or holds(book, routed, rule)):
            yield "ok", f"{rule} holds behind the router"
        elif rule.decision == "allow":
            yield "note", f"{rule} doesn't approve {routed}, which is its name behind the router"
        else:
            yield "FAIL", f"{rule} has no effect behind the router; {fix}"
    for rule in lost_approvals(book, terms):
        yield "note", f"{rule} doesn't approve the router's tools, so a run without a terminal can't call them"
    for_all = (name for name in config.options.ask if name.startswith(f"{server.name}__") or "__" not in name)
    for name, rule in lifted_questions(book, server.name, (*config.servers[server.name].ask, *for_all)):
        yield "FAIL", f'{name} is in "ask", but {rule} lets it run unasked; add a rule there that asks'


def _is_enforced(config: Config, server: str, routed: str, rule: Rule) -> bool:
    entry, options, names = config.servers[server], config.options, (routed, rule.tool)
    if not all(each.permits(*names) for each in (entry.filter, *options.filters)):
        return True
    lists = {"deny": (), "ask": entry.ask + options.ask, "allow": options.pinned}
    return matches(lists[rule.decision], *names)


def _places(client: Client, folder: Path, hints: dict[str, str]) -> Iterator[Path]:
    """Where the client's file may be. Release 0.2.0 kept only its folder, and its name in that of the backup."""
    record = Registration(client, folder, folder).readable_record()
    yield from [record.path] if record and record.path else ()
    yield from config_paths(client)
    if client.project_file:
        yield from (Path(project) / client.project_file for project in (hints.get("workspace", "."), "."))
    if record and record.backup and "folder" in hints:
        name = record.backup.split("-", 3)[-1]
        yield from (Path(hints["folder"]) / each for each in (name, f".{name}"))
