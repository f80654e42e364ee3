"""Plans the move of a client's servers behind the router."""

import json
import os
from pathlib import Path
from typing import Any

from router_mcp.config.dialect import Dialect, detect_dialect, is_switched_off
from router_mcp.config.entry_parsing import DISABLED, parse_entry
from router_mcp.config.fields import Fields
from router_mcp.config.options import FORMAT_VERSION
from router_mcp.config.recursion import runs_router
from router_mcp.config.variables import Variables
from router_mcp.errors import InputError
from router_mcp.install.editing import Edit, apply_edits, read_object
from router_mcp.install.own_entry import ENTRY_KEY, needed_variables, own_entry
from router_mcp.install.registration import Plan, Receipt, Registration, digest, read_or_empty


def plan_install(registration: Registration) -> Plan:
    """Installing again moves the servers that were added to the client since."""
    client, key = registration.client, registration.client.servers_key
    client_file, servers_file = read_or_empty(registration.path), read_or_empty(registration.servers_path)
    document, behind = read_object(client_file), Fields(read_object(servers_file)).table(key)
    try:
        entries = Fields(document).table(key)
        dialect = detect_dialect(registration.path, document)
    except InputError as error:
        raise InputError(f"{registration.path}: {error}") from None
    record = registration.read_record()
    entry_key = _entry_key(entries, registration.servers_path)
    report, moved = [], {}
    for name, raw in entries.items():
        if name == entry_key:
            continue
        if reason := _reason_to_stay(name, raw, document, dialect, behind):
            report.append(f"{name} stays in {client.title}: {reason}")
            continue
        moved[name] = raw
        report.append(f"{name} goes behind the router{_remark(name, raw, dialect)}")

    options = {"version": FORMAT_VERSION, "folder": str(dialect.folder)}
    options |= {"workspace": str(dialect.workspace)} if dialect.workspace else {}
    options |= {"bare_variables": True} if dialect.bare_variables or client.name == "gemini-cli" else {}
    start: list[Edit] = [] if servers_file.text.strip() else [(("router",), options), ((key,), {})]
    new_servers = apply_edits(servers_file, [*start, *(((key, name), raw) for name, raw in moved.items())])

    variables = needed_variables(behind | moved, dialect)
    edits: list[Edit] = [((key, name), None) for name in moved]
    entry = own_entry(client, registration.servers_path, variables, entries.get(entry_key))
    edits += [] if entry == entries.get(entry_key) else [((key, entry_key), entry)]
    if isinstance(allowed := _gemini_allowed(document), list) and entry_key not in allowed:
        edits.append((("mcp", "allowed"), [*allowed, entry_key]))
    new_client = apply_edits(client_file, edits)
    if variables and client.name == "claude-desktop":
        report.append(f'{client.title} passes no variables on: add {", ".join(variables)} to the router\'s "env"')
    if any(isinstance(each, dict) and each.get("mcpServers") for each in _projects(document)):
        report.append("the servers of single projects stay where they are")

    before = client_file.encode() if registration.path.exists() else None
    plan = Plan(registration.path, before, new_client.encode(), report=report)
    if edits:
        backup = registration.backup_path(registration.path) if before is not None else None
        if backup and before is not None:
            plan.writes[backup] = before
        first = record is None and not behind and entry_key not in entries
        written = digest(new_client, new_servers) if first else None
        new_record = Receipt(entry_key=entry_key, backup=backup.name if backup else None, written=written)
        plan.writes[registration.servers_path] = new_servers.encode()
        plan.writes[registration.record_path] = new_record.model_dump_json().encode()
    return plan


def _entry_key(entries: dict[str, Any], servers_path: Path) -> str:
    routers = [name for name, raw in entries.items() if isinstance(raw, dict) and runs_router(raw)]
    ours = (name for name in routers if json.dumps(str(servers_path)) in json.dumps(entries[name], default=str))
    names = (ENTRY_KEY if number == 1 else f"{ENTRY_KEY}{number}" for number in range(1, len(entries) + 2))
    return next(ours, None) or next(name for name in names if name not in entries)


def _reason_to_stay(name: str, raw: Any, document: dict[str, Any], dialect: Dialect, behind: dict[str, Any]) -> str:
    if name in behind and behind[name] != raw:
        return "another server of that name is behind the router already"
    if is_switched_off(document, name):
        return "a list in this file turns it off"
    if "${input:" in json.dumps(raw, default=str):
        return "it uses a value that only VS Code knows"
    # A variable may be set for the client and not in this terminal, so here every variable counts as set.
    entry = parse_entry(name, raw, Variables(dialect, {**_stand_ins(name, raw, dialect), **os.environ}))
    if entry.warnings:
        return "it would lose its sandbox"
    return "" if entry.skipped == DISABLED else entry.skipped or entry.problem or ""


def _stand_ins(name: str, raw: Any, dialect: Dialect) -> dict[str, str]:
    return dict.fromkeys(needed_variables({name: raw}, dialect), "https://unset.invalid")


def _remark(name: str, raw: dict[str, Any], dialect: Dialect) -> str:
    entry = parse_entry(name, raw, Variables(dialect, os.environ))
    if entry.skipped:
        return ", still disabled"
    if entry.problem:
        return f", but {entry.problem}"
    if getattr(entry.target, "headers", None) == {}:
        return "; if it needs a sign-in, use `router-mcp login`, since the client's own does not carry over"
    return ""


def _gemini_allowed(document: dict[str, Any]) -> Any:
    return mcp.get("allowed") if isinstance(mcp := document.get("mcp"), dict) else None


def _projects(document: dict[str, Any]) -> list[Any]:
    return list(projects.values()) if isinstance(projects := document.get("projects"), dict) else []
