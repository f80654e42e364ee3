"""Reads the files given with --upstream into one Config."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from router_mcp.config.dialect import detect_dialect, find_servers, is_switched_off
from router_mcp.config.documents import read_document
from router_mcp.config.entries import ServerEntry
from router_mcp.config.entry_parsing import DISABLED, parse_entry
from router_mcp.config.fields import check_characters
from router_mcp.config.options import Options, parse_options
from router_mcp.config.rules import is_stray_rule, router_tables
from router_mcp.config.variables import Variables
from router_mcp.errors import InputError

MAX_SERVERS = 500


@dataclass(frozen=True)
class Config:
    servers: dict[str, ServerEntry] = field(default_factory=dict)
    options: Options = field(default_factory=Options)
    paths: tuple[Path, ...] = ()
    files: tuple[Path, ...] = ()
    """Everything that was read, env files included."""


def load_config(paths: Sequence[Path], environ: Mapping[str, str] = os.environ) -> Config:
    """Raises InputError for a file that can't be used at all. A bad entry comes back with its `problem`."""
    servers: dict[str, ServerEntry] = {}
    options = Options()
    files: list[Path] = []
    paths = [Path(path).expanduser().absolute() for path in paths]
    for path in paths:
        document = read_document(path)
        with _located(str(path)):
            if not isinstance(document, dict):
                raise InputError('expected an object such as {"mcpServers": {...}}')
            variables = Variables(detect_dialect(path, document), environ)
            entries = find_servers(document)
            if len(servers) + len(entries) > MAX_SERVERS:
                raise InputError(f"more than {MAX_SERVERS} servers; split them among several routers")
            check_characters(list(entries))
            tables = [] if entries is document else list(router_tables(document, entries))
            variables.pass_on(entries)
            for key, raw in entries.items():
                if tables and is_stray_rule(key, raw):
                    continue
                off = is_switched_off(document, key)
                _add(servers, ServerEntry(key=key, skipped=DISABLED) if off else parse_entry(key, raw, variables))
        for table in tables:
            with _located(f'{path}, in "router"'):
                options = parse_options(table, options, variables)
        files += [path, *variables.files]
    if options.learn:
        from router_mcp.corrections import corrections_file, learnt_examples

        options, files = replace(options, learnt=learnt_examples()), [*files, corrections_file()]
    return Config(servers, options, tuple(paths), tuple(files))


def _add(servers: dict[str, ServerEntry], entry: ServerEntry) -> None:
    if entry.key in servers and servers[entry.key] != entry:
        entry = replace(entry, warnings=(*entry.warnings, "several files define it; the last one counts"))
    servers[entry.key] = entry


@contextmanager
def _located(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
