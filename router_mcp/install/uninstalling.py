"""Plans the return of a client's servers."""

from contextlib import suppress
from typing import Any

from router_mcp.config.dialect import find_servers
from router_mcp.config.fields import Fields
from router_mcp.config.recursion import runs_router
from router_mcp.config.rules import is_stray_rule
from router_mcp.errors import InputError
from router_mcp.install.draft import Draft, as_table, as_texts, read_or_empty
from router_mcp.install.editing import Edit
from router_mcp.install.registration import REPLACED_FILE, Plan, Receipt, Registration, content_of, digest


def plan_uninstall(registration: Registration) -> Plan | None:
    """None if the router was not installed here. What the user has changed since the install is kept."""
    path, entry_key, record = registration.path, registration.entry_key(), registration.readable_record()
    if not (entry_key or record or registration.servers_path.exists()):
        return None
    if not path.parent.exists() and not registration.is_user_wide():
        raise InputError(f"the folder of {path} does not exist; if it was moved, give the file's new path")
    record = record or Receipt(entry_key=entry_key or "", backup=None, written=None)
    plan, draft = Plan(path, content_of(path), None), Draft()
    behind = _servers_behind(registration, record, plan.report)
    if original := registration.other_user():
        plan.report.append(f"{original} goes on using the router")
    else:
        plan.removals = [registration.servers_path, registration.record_path, registration.folder / REPLACED_FILE]
        _restore_rule_files(registration, record, plan, draft)
    backup = content_of(registration.folder / "backups" / record.backup) if record.backup else None
    with suppress(InputError):
        is_untouched = record.written == digest(draft.file(path), read_or_empty(registration.servers_path))
        if is_untouched and (backup is not None or not record.backup):
            plan.after = backup
            plan.report += [f"{name} goes back to {registration.client.title}" for name in behind]
            return plan
    _merge_back(registration, draft, behind, entry_key or record.entry_key, plan.report)
    draft.take_out([each for each in record.additions_at(path) if each.file == path])
    plan.after = draft.file(path).encode()
    for file in (path, registration.servers_path):
        registration.back_up(plan, file)
    return plan


def _servers_behind(registration: Registration, record: Receipt, report: list[str]) -> dict[str, Any]:
    try:
        if document := Draft().table(registration.servers_path):
            servers = find_servers(document) | as_table(document.get(registration.client.servers_key))
            holders = [as_table(document.get("router")), *map(as_table, servers.values())]
            if any(each.keys() & {"allow", "deny", "ask"} for each in holders):
                report.append('the router\'s "allow", "deny" and "ask" no longer apply; the client\'s own rules do')
            return {name: entry for name, entry in servers.items() if not is_stray_rule(name, entry)}
        problem = f"{registration.servers_path} is missing or empty"
    except InputError as error:
        problem = str(error).partition(";")[0]
    servers = _servers_in_backups(registration, record)
    if not servers and record.servers != []:
        raise InputError(
            f"{problem}, and no backup lists its servers; restore it, or remove the router's entry by hand"
        )
    report.append(f"{problem}, so the servers come from the backups")
    return servers


def _servers_in_backups(registration: Registration, record: Receipt) -> dict[str, Any]:
    """Each as it last was in the client's file."""
    backups = (registration.folder / "backups").glob(f"*-{registration.path.name.lstrip('.')}")
    servers: dict[str, Any] = {}
    for backup in sorted(backups, key=lambda each: each.stat().st_mtime_ns):
        with suppress(InputError):
            servers |= Draft().table(backup, registration.client.servers_key)
    return {
        name: entry
        for name, entry in servers.items()
        if (record.servers is None or name in record.servers) and not runs_router(as_table(entry))
    }


def _restore_rule_files(registration: Registration, record: Receipt, plan: Plan, draft: Draft) -> None:
    for path, kept in record.rule_files.items():
        if (before := content_of(path)) is None:
            continue
        backup = content_of(registration.folder / "backups" / kept.backup) if kept.backup else None
        try:
            if kept.written == digest(draft.file(path)) and (backup is not None or not kept.backup):
                plan.rule_files[path] = before, backup
            else:
                draft.take_out([each for each in record.additions if each.file == path])
                plan.rule_files[path] = before, draft.file(path).encode()
        except InputError as error:
            plan.report.append(f"the rules for the router's tools are left as they are: {error}")
        else:
            plan.report.append(f"the rules for the router's tools are taken out of {path}")


def _merge_back(
    registration: Registration, draft: Draft, behind: dict[str, Any], entry_key: str, report: list[str]
) -> None:
    path, key, title = registration.path, registration.client.servers_key, registration.client.title
    entries = dict(Fields(draft.table(path)).table(key))
    edits: list[Edit] = []
    if isinstance(entries.get(entry_key), dict) and runs_router(entries[entry_key]):
        edits.append(((key, entry_key), None))
        del entries[entry_key]
    if entry_key in (allowed := as_texts(draft.read(path, "mcp", "allowed"))):
        kept = [name for name in allowed if name != entry_key]
        edits.append((("mcp", "allowed"), kept + [name for name in behind if name not in kept]))
    for name, raw in behind.items():
        if entries.get(name, raw) != raw:
            report.append(f"{name} is kept only in the backup: {title} has another server of that name")
        else:
            edits.append(((key, name), raw))
            report.append(f"{name} goes back to {title}")
    draft.edit(path, edits)
