"""The training mix: which sources, how much of each, and which servers are held out for validation."""

import hashlib
import sys
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from data.formats import Suite, dataset_of, numbered_lines, read_suite
from data.generate import MAX_SIZE, reference_dataset
from data.requests import REQUESTS, read_requests
from data.servers import CORPUS, Server, read_corpus, servers_of
from router_mcp.errors import InputError

VALIDATION_SHARE = 0.12
OVERLAPPING = Path(__file__).parent / "overlapping.txt"
OVERLAPPING_ROWS = Path(__file__).parent / "overlapping_rows.txt"


class Mix(BaseModel):
    """The most rows to train on from each source. `suites` are looked for in the folder given by `--suites`."""

    model_config = ConfigDict(extra="forbid")

    corpus: int = Field(default=1_000_000, ge=0)
    suites: dict[str, int] = {}
    # Suites or datasets of the user's own, used whole.
    paths: list[Path] = []
    validation_paths: list[Path] = []
    # The size of a dataset to generate for the reference catalog. Its test split is never used.
    generated: int = Field(default=0, ge=0, le=MAX_SIZE)
    skip_subsets: list[str] = []
    # Rows of these subsets, and of these areas of the corpus, are all taken, beyond their source's limit.
    whole_subsets: list[str] = []
    whole_areas: list[str] = []


@dataclass(frozen=True)
class Split:
    train: list[Server]
    validation: list[Server]
    # By source, the rows in another language or a skipped subset, or beyond the source's limit.
    left_out: Counter[str] = field(default_factory=Counter)


def held_out(server: Server) -> bool:
    """Decided by name alone, so every model and every size of mix holds out the same servers."""
    digest = hashlib.sha256(f"{server.source}/{server.name}".encode()).digest()
    return int.from_bytes(digest[:4]) / 2**32 < VALIDATION_SHARE


def read_source(suites: Path, name: str) -> list[Server]:
    """A suite's servers, with our own requests for them where we have written some."""
    if (REQUESTS / name).is_dir():
        overlapping = {line.removeprefix(f"{name}/") for _, line in numbered_lines(OVERLAPPING)}
        return read_requests(REQUESTS / name, suites / name, overlapping)
    servers = servers_of(_scoped(read_suite(suites / name)))
    leaks = {line for _, line in numbered_lines(OVERLAPPING_ROWS)}
    return _with_rows(servers, {row.id for server in servers for row in server.rows} - leaks)


def load_mix(mix: Mix, suites: Path | None, languages: Collection[str], seed: int = 0) -> Split:
    sources: list[tuple[list[Server], int | None]] = [(read_corpus(CORPUS), mix.corpus)] if mix.corpus else []
    for name, limit in mix.suites.items():
        if suites and (limit or (suites / name).exists()):
            sources.append((read_source(suites, name), limit))
        elif suites:
            print(f"{suites} has no {name}, so validation goes without it", file=sys.stderr)
    split = Split([], [])
    for path in mix.paths:
        if path.is_dir() and not mix.validation_paths:
            sources.append((servers_of(_scoped(read_suite(path))), None))
        else:
            split.train.extend(_whole(read_suite(path), f"{len(split.train)}"))
    for path in mix.validation_paths:
        split.validation.extend(_whole(read_suite(path), f"held-out-{len(split.validation)}"))
    generated = reference_dataset(mix.generated, seed) if mix.generated else {}
    for name, servers in (("train", split.train), ("validation", split.validation)):
        if generated.get(name):
            servers.extend(_whole(dataset_of(Path("generated"), enumerate(generated[name], start=1)), name))
    for servers, most in sources:
        wanted = {r.id for s in servers for r in s.rows if r.lang in languages and r.subset not in mix.skip_subsets}
        # A source with a single group has no server to spare.
        validation = [server for server in servers if held_out(server) and len(servers) > 1]
        train = [server for server in servers if server not in validation]
        rows = [row for server in train for row in server.rows if row.id in wanted]
        # Drawn by each row's own text, so that adding rows to a source hardly changes which of the others are taken.
        rows.sort(key=lambda row: hashlib.sha256(f"{seed}/{row.request}".encode(errors="replace")).digest())
        taken = {row.id for row in rows[:most]} | {row.id for row in rows if row.subset in mix.whole_subsets}
        taken |= wanted & {row.id for server in train if server.area in mix.whole_areas for row in server.rows}
        split.train.extend(_with_rows(train, taken))
        split.validation.extend(_with_rows(validation, wanted))
        if most != 0:
            split.left_out[servers[0].source] += sum(len(server.rows) for server in train) - len(taken)
    return split


def _whole(suite: Suite, mark: str) -> list[Server]:
    """Every row, in any language. A dataset has no servers to tell apart, so it counts as one."""
    suite = _scoped(replace(suite, name=f"{suite.name}-{mark}"))
    if empty := next((row for row in suite.rows if not suite.offered(row)), None):
        raise InputError(f"row {empty.id} offers no tools, so there is nothing to learn from it; add some or remove it")
    return (
        [Server(suite.name, suite.name, suite.name, suite.tools, suite.rows)]
        if suite.rows[0].closed
        else servers_of(suite)
    )


def _with_rows(servers: list[Server], ids: set[str]) -> list[Server]:
    thinned = (replace(server, rows=tuple(row for row in server.rows if row.id in ids)) for server in servers)
    return [server for server in thinned if server.rows]


def _scoped(suite: Suite) -> Suite:
    """The suite with its name in front of every id, so that sources can share a batch."""

    def scope(key: str) -> str:
        return f"{suite.name}/{key}" if key in suite.tools else key

    rows = tuple(
        replace(
            row,
            id=f"{suite.name}:{number}",
            answer=scope(row.answer),
            also_right=tuple(map(scope, row.also_right)),
            candidates=None if row.candidates is None else tuple(map(scope, row.candidates)),
        )
        for number, row in enumerate(suite.rows, start=1)
    )
    return Suite(suite.name, {scope(key): tool for key, tool in suite.tools.items()}, rows)
