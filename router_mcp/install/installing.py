"""Plans the move of a client's servers behind the router."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from router_mcp.config.dialect import Dialect, detect_dialect, is_switched_off
from router_mcp.config.documents import TextFile
from router_mcp.config.entries import matches
from router_mcp.config.entry_parsing import DISABLED, parse_entry
from router_mcp.config.fields import Fields
from router_mcp.config.options import FORMAT_VERSION, MAX_NAME_LENGTH
from router_mcp.config.rules import rule_named
from router_mcp.config.shapes import flat_entry
from router_mcp.config.variables import Variables, needed_variables
from router_mcp.errors import InputError
from router_mcp.install.carrying import Candidate, Terms, carry_rules
from router_mcp.install.draft import Draft, as_table
from router_mcp.install.editing import Edit
from router_mcp.install.own_entry import ENTRY_KEY, own_entry, time_limits
from router_mcp.install.registration import (
    REPLACED_FILE,
    Plan,
    Receipt,
    Registration,
    RuleFile,
    content_of,
    digest,
)
from router_mcp.install.rulebooks.rulebook import Rulebook
from router_mcp.install.rulebooks.shelf import rulebook_of

ROUTER_LISTS = {"deny": "deny", "ask": "ask", "allow": "pinned"}
"""By a client's decision, the list in the "router" object that takes the tool."""

_EFFECTS = {"deny": "is denied", "ask": "is asked for each time", "allow": "is offered directly, and runs unasked"}
_OWN_KEYS = ("prefix", "description", "aliases", "examples", "startup_timeout_seconds", "call_timeout_seconds")


def plan_install(registration: Registration) -> Plan:
    """Installing again moves the servers that were added to the client since, and carries over new rules."""
    return Installation(registration).plan()


def max_name_length(entry_key: str) -> int:
    """What is left for a tool's name after the longest prefix that a client adds."""
    return MAX_NAME_LENGTH - len(f"mcp__{entry_key}__")


class Installation:
    def __init__(self, registration: Registration) -> None:
        self.client, self.path, self.key = registration.client, registration.path, registration.client.servers_key
        _refuse_private_copy(self.path)
        self.draft = Draft()
        document = self.draft.table(self.path)
        try:
            self.entries = Fields(document).table(self.key)
            dialect = detect_dialect(self.path, document)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        self.dialect = replace(
            dialect,
            bare_variables=dialect.bare_variables or self.client.name == "gemini-cli",
            is_opencode=self.client.name == "opencode",
        )
        self._plan = Plan(self.path, content_of(self.path), None)
        self.report = self._plan.report
        entry_key = registration.entry_key()
        self._had_router = entry_key is not None
        if entry_key and not registration.folder.exists():
            # The file comes from another machine, or the router's state was deleted.
            self.report.append(f"{entry_key} is replaced, since {registration.servers_path} does not exist")
            self.draft.edit(self.path, [((self.key, entry_key), None)])
            self.entries, entry_key = self.draft.table(self.path, self.key), None
            registration = Registration(self.client, self.path, next(registration.own_folders()))
        if entry_key:
            if original := registration.other_user():
                raise InputError(f"{self.path} is a copy of {original}, and shares its servers; uninstall it first")
            self.registration, self.record = registration, registration.read_record()
        else:
            self.registration, self.record = self._start_afresh(registration), None
        self.servers_path = self.registration.servers_path
        self.entry_key = entry_key or self._free_key()
        self.behind = self.draft.table(self.servers_path, self.key)

    def plan(self) -> Plan:
        arriving = self._arriving()
        settled = (self.record.servers if self.record else None) or ()
        candidates = [
            Candidate(name, entry, name in self.behind, name in settled and name not in arriving)
            for name, entry in (self.behind | arriving).items()
            if isinstance(entry, dict)
        ]
        # The rules for the router's tools are read from its entry, and added to it.
        self._register(arriving={}, leaving=[])
        self.draft.add(self._book().admission())
        book, terms, staying = carry_rules(self._book(), candidates, self._max_name_length())
        self.draft = book.draft

        moved = {name: entry for name, entry in arriving.items() if name not in staying}
        leaving = [name for name in self.behind if name in staying]
        for name, reason in staying.items():
            fate = "stays in"
            if name in leaving and name not in arriving:
                fate = "goes to the backup, since its name is taken in" if name in self.entries else "goes back to"
            self.report.append(f"{name} {fate} {self.client.title}: {reason}")
        self._move(moved, leaving, terms)
        self._register(moved, leaving)
        for addition in self.draft.additions:
            sign, value = "gets" if addition.in_list else "is set to", json.dumps(addition.value, default=str)
            self.report.append(f"{'.'.join(addition.keys)} {sign} {value}, in {addition.file}")
        self.report += book.remarks() if moved else ()
        return self._finish(list(terms))

    def _start_afresh(self, registration: Registration) -> Registration:
        """The client's file has no router, so whatever an earlier install kept for it is out of date."""
        if not registration.servers_path.exists():
            return registration
        if registration.is_user_wide():
            backup = registration.back_up(self._plan, registration.servers_path)
            self.draft.originals[registration.servers_path] = TextFile(registration.servers_path, "")
            self.report.append(
                f"the servers of an earlier install are not brought back; they are in the backup {backup}"
            )
            # Its rules for the router's tools would apply to other servers now.
            if record := registration.readable_record():
                self.draft.take_out(record.additions)
            return registration
        self._plan.writes[registration.folder / REPLACED_FILE] = b""
        self.report.append(f"the servers of an earlier install are not brought back; see {registration.servers_path}")
        free = (folder for folder in registration.own_folders() if not folder.exists())
        return Registration(self.client, self.path, next(free))

    def _free_key(self) -> str:
        """Not that of a router in another of the client's files either, which this one would hide."""
        book = rulebook_of(self.client, self.path, self.dialect.workspace, ENTRY_KEY, self.draft)
        taken = {*self.entries, *(name for _, servers in book.other_server_lists() for name in servers)}
        keys = (ENTRY_KEY if number == 1 else f"{ENTRY_KEY}{number}" for number in range(1, len(taken) + 2))
        return next(key for key in keys if key not in taken)

    def _book(self) -> Rulebook:
        return rulebook_of(self.client, self.path, self.dialect.workspace, self.entry_key, self.draft)

    def _max_name_length(self) -> int:
        own = Fields(self.draft.table(self.servers_path, "router")).number("max_name_length")
        return int(own or max_name_length(self.entry_key))

    def _arriving(self) -> dict[str, Any]:
        """The client's entries that the router could run."""
        arriving = {}
        for name, entry in self.entries.items():
            if name == self.entry_key:
                continue
            if reason := self._reason_to_stay(name, entry):
                self.report.append(f"{name} stays in {self.client.title}: {reason}")
                continue
            # A server that was added again has new arguments or a new token, but keeps its rules.
            earlier = as_table(self.behind.get(name))
            arriving[name] = {
                key: value for key, value in earlier.items() if rule_named(key) or key in _OWN_KEYS
            } | entry
        return arriving

    def _reason_to_stay(self, name: str, entry: Any) -> str:
        if name in self.behind and _program_of(self.behind[name]) != _program_of(entry):
            return "another server of that name is behind the router already"
        if is_switched_off(self.draft.table(self.path), name):
            return "a list in this file turns it off"
        if "${input:" in json.dumps(entry, default=str):
            return "it uses a value that only VS Code knows"
        # A variable may be set for the client and not in this terminal, so here every variable counts as set.
        stand_ins = dict.fromkeys(needed_variables({name: entry}, self.dialect), "https://unset.invalid")
        parsed = parse_entry(name, entry, Variables(self.dialect, {**stand_ins, **os.environ}))
        if parsed.skipped == DISABLED:
            return ""
        return parsed.skipped or parsed.problem or next(iter(parsed.warnings), "")

    def _move(self, moved: dict[str, Any], leaving: list[str], terms: dict[str, Terms]) -> None:
        earlier = self.draft.table(self.servers_path, "router")
        options = self._hints(earlier)
        for name, each in terms.items():
            lines = (
                [f"{name} goes behind the router{_remark(name, moved[name], self.dialect)}"] if name in moved else []
            )
            for routed, rule in each.by_tool:
                listed = Fields(earlier | options).texts(ROUTER_LISTS[rule.decision]) or ()
                if not matches(listed, routed):
                    options[ROUTER_LISTS[rule.decision]] = [*listed, routed]
                    lines.append(f"  {routed} {_EFFECTS[rule.decision]}, by {rule}")
            self.report += lines
        # In an older installation this renames long tools, so there it waits until the client sees some by name.
        if not self.behind or options.keys() & {"ask", "pinned"}:
            options["max_name_length"] = self._max_name_length()
        edits: list[Edit] = [(("router", key), value) for key, value in options.items() if earlier.get(key) != value]
        edits += [((self.key,), {})] if self.draft.read(self.servers_path, self.key) is None else []
        edits += [((self.key, name), None) for name in leaving]
        self.draft.edit(self.servers_path, edits + [((self.key, name), entry) for name, entry in moved.items()])

    def _hints(self, earlier: dict[str, Any]) -> dict[str, Any]:
        """What the place of the client's file had told about its entries."""
        hints: dict[str, Any] = {"version": FORMAT_VERSION} if not earlier else {}
        has_moved = self.record is not None and self.record.path not in (None, self.path)
        if has_moved or not os.path.isdir(earlier.get("folder", "")):
            hints["folder"] = str(self.dialect.folder)
            hints |= {"workspace": str(self.dialect.workspace)} if self.dialect.workspace else {}
        hints |= {"bare_variables": True} if self.dialect.bare_variables and not earlier else {}
        is_first = self.record is None or self.record.servers is None
        if self.client.passes_environment and is_first and "env_vars" not in earlier:
            hints["env_vars"] = ["*"]
            self.report.append(f"the servers inherit {self.client.title}'s variables, as they did")
        return hints

    def _register(self, arriving: dict[str, Any], leaving: list[str]) -> None:
        """Put the router into the client's file, in place of the servers that are behind it."""
        servers = self.draft.table(self.servers_path, self.key)
        variables = needed_variables(servers, self.dialect)
        earlier = self.draft.table(self.path, self.key, self.entry_key)
        entry = own_entry(self.client, self.servers_path, variables, earlier)
        own_default = self.draft.read(self.path, "context_server_timeout")
        own_default = own_default or self.draft.read(self.path, "experimental", "mcp_timeout")
        for key, limit in time_limits(self.client, map(as_table, servers.values()), default=own_default).items():
            if limit > (Fields(entry).number(key) or 0):
                entry[key] = limit
                self.report.append(f"the router's {key} is {limit}, which is long enough for every server")
        edits: list[Edit] = [((self.key, name), None) for name in arriving]
        edits += [((self.key, name), self.behind[name]) for name in leaving if name not in self.entries]
        self.draft.edit(self.path, edits + ([] if entry == earlier else [((self.key, self.entry_key), entry)]))
        if variables and arriving and self.client.name == "claude-desktop":
            self.report.append(
                f'Claude Desktop passes no variables on: add {", ".join(variables)} to the router\'s "env"'
            )

    def _finish(self, servers: list[str]) -> Plan:
        plan, registration = self._plan, self.registration
        client_file, servers_file = self.draft.file(self.path), self.draft.file(self.servers_path)
        plan.after = client_file.encode()
        has_moved = self.record is not None and self.record.path != self.path
        if not self.draft.edited and not has_moved:
            return plan
        earlier = self.record or Receipt(entry_key=self.entry_key, backup=None, written=None)
        backup, written = registration.back_up(plan, self.path), digest(client_file, servers_file)
        # While nobody else has changed the files, the first backup is what `uninstall` puts back.
        is_untouched = earlier.written == digest(
            *(self.draft.originals[each] for each in (self.path, self.servers_path))
        )
        is_first = self.record is None and not self._had_router and self.path not in self.draft.reduced
        record = Receipt(
            entry_key=self.entry_key,
            backup=earlier.backup if is_untouched else backup,
            written=written if is_first or is_untouched else None,
            path=self.path,
            servers=servers,
            additions=earlier.additions_at(self.path) + self.draft.additions,
            rule_files=dict(earlier.rule_files),
        )
        for path, file in self.draft.edited.items():
            if path not in (self.path, self.servers_path):
                plan.rule_files[path] = content_of(path), file.encode()
                is_first = path not in earlier.rule_files and path not in self.draft.reduced
                backup = registration.back_up(plan, path)
                record.rule_files[path] = RuleFile(backup=backup, written=digest(file) if is_first else None)
        if self.behind and self.servers_path in self.draft.edited:
            registration.back_up(plan, self.servers_path)
        plan.writes[self.servers_path] = servers_file.encode()
        plan.writes[registration.record_path] = record.model_dump_json().encode()
        plan.removals.append(registration.folder / REPLACED_FILE)
        return plan


def _refuse_private_copy(path: Path) -> None:
    if "windowsapps" in sys.base_prefix.lower() and "appdata" in (part.lower() for part in path.parts):
        raise InputError(
            f"Python from the Microsoft Store would write a private copy of {path}, which the client never sees; "
            "install router-mcp with another Python, as `uv tool install --managed-python` does"
        )


def _program_of(entry: Any) -> Any:
    """None for a remote server."""
    return flat_entry(as_table(entry)).get("command")


def _remark(name: str, raw: dict[str, Any], dialect: Dialect) -> str:
    entry = parse_entry(name, raw, Variables(dialect, os.environ))
    if entry.skipped:
        return ", still disabled"
    if entry.problem:
        return f", but {entry.problem}"
    if getattr(entry.target, "headers", None) == {}:
        return "; if it needs a sign-in, use `router-mcp login`, since the client's own does not carry over"
    return ""
