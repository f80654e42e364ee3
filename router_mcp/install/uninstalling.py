"""Plans the return of a client's servers."""

from typing import Any

from router_mcp.config.dialect import find_servers
from router_mcp.config.documents import TextFile
from router_mcp.config.fields import Fields
from router_mcp.config.recursion import runs_router
from router_mcp.install.editing import Edit, apply_edits, read_object
from router_mcp.install.registration import Plan, Registration, digest, read_or_empty


def plan_uninstall(registration: Registration) -> Plan | None:
    """None if the router was not installed here. What the user has changed since the install is kept."""
    if (record := registration.read_record()) is None:
        return None
    client_file, servers_file = read_or_empty(registration.path), read_or_empty(registration.servers_path)
    before = client_file.encode() if registration.path.exists() else None
    plan = Plan(registration.path, before, before, removals=[registration.servers_path, registration.record_path])
    behind = find_servers(document) if (document := read_object(servers_file)) else {}
    backup = registration.folder / "backups" / record.backup if record.backup else None
    if record.written == digest(client_file, servers_file) and (backup is None or backup.exists()):
        plan.after = backup.read_bytes() if backup else None
        plan.report = [f"{name} goes back to {registration.client.title}" for name in behind]
        return plan
    plan.after = _merge_back(registration, client_file, behind, record.entry_key, plan.report).encode()
    for file in (client_file, servers_file):
        if file.text:
            plan.writes[registration.backup_path(file.path)] = file.encode()
    if document.get("router", {}).keys() & {"allow", "deny"}:
        plan.report.append('the router\'s own "allow" and "deny" lists no longer apply')
    return plan


def _merge_back(
    registration: Registration, client_file: TextFile, behind: dict[str, Any], entry_key: str, report: list[str]
) -> TextFile:
    key, title = registration.client.servers_key, registration.client.title
    document = read_object(client_file)
    entries = dict(Fields(document).table(key))
    edits: list[Edit] = []
    if isinstance(entries.get(entry_key), dict) and runs_router(entries[entry_key]):
        edits.append(((key, entry_key), None))
        del entries[entry_key]
    if isinstance(mcp := document.get("mcp"), dict) and entry_key in (mcp.get("allowed") or ()):
        kept = [name for name in mcp["allowed"] if name != entry_key]
        edits.append((("mcp", "allowed"), kept + [name for name in behind if name not in kept]))
    for name, raw in behind.items():
        if entries.get(name, raw) != raw:
            report.append(f"{name} is kept only in the backup: {title} has another server of that name")
        else:
            edits.append(((key, name), raw))
            report.append(f"{name} goes back to {title}")
    return apply_edits(client_file, edits)
