"""Everything that is worked out once for a set of tools."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from router_mcp.selection.facets import facets_of, is_general
from router_mcp.selection.inputs import Tool
from router_mcp.selection.keywords import KeywordIndex
from router_mcp.selection.language import Language, detect
from router_mcp.selection.models.encoder import ToolVectors
from router_mcp.selection.models.ensemble import Models
from router_mcp.selection.models.interface import Floats, Integers
from router_mcp.selection.request.copies import group_copies
from router_mcp.selection.request.mentions import Mentions
from router_mcp.selection.request.products import Products
from router_mcp.selection.text import clean, label

# Past this many, a catalog's tools each keep fewer, which bounds the time and the memory of indexing.
MOST_FACETS_IN_ALL = 6_000
MOST_FAMILIES = 16

_UNKNOWN = ToolVectors(np.zeros(0, np.float16), np.zeros((0, 0), np.int8))


@dataclass(frozen=True)
class Entry:
    """A text by which a tool is found: its own, one of its example requests, or one of its facets."""

    place: int
    text: Tool | str
    language: Language
    is_facet: bool = False


@dataclass(frozen=True)
class Vectors:
    """One row for each of the index's entries. Rows are filled as they are encoded, and never change after that."""

    each: list[ToolVectors]
    whole: Floats
    places: Integers
    examples: Floats  # 1 for an example, 0 for a tool
    facets: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    known: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))


class Index:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self.tools = tools
        self._places = {tool.name: place for place, tool in enumerate(tools)}
        self.mentions = Mentions(tools)
        self.products = Products(tools)
        self.keywords = KeywordIndex(tools)
        # For each tool, the place of the first of its copies, which stands for them all.
        self.firsts = group_copies(tools)
        self.first_places = np.array(self.firsts, np.int64)
        self.copies: dict[int, list[int]] = defaultdict(list)
        for place, first in enumerate(self.firsts):
            self.copies[first].append(place)
        self._facets = _within_bounds(facets_of(tools))
        self.facet_keywords = KeywordIndex(tools, [" ".join(texts) for texts in self._facets])
        self._vectors: Vectors | None = None
        self._looked_up: set[Language] = set()
        self._lock = threading.Lock()

    def first_of(self, tool: Tool) -> int:
        return self.firsts[self._places[tool.name]]

    @cached_property
    def entries(self) -> list[Entry]:
        """First each tool's own, at the tool's place, since those matter most while the rest are unknown."""
        own = [Entry(at, tool, detect(clean(tool.description) or label(tool))) for at, tool in enumerate(self.tools)]
        examples, facets = [], []
        for place, tool in enumerate(self.tools):
            examples += [Entry(place, text, detect(clean(text))) for text in tool.examples if text.strip()]
            # Copies share the facets of the first. A facet is too short to tell its language by.
            for text in self._facets[place] if self.firsts[place] == place else ():
                facet = replace(tool, description=text, input_schema=None)
                facets.append(Entry(place, facet, own[place].language, is_facet=True))
        return [*own, *examples, *facets]

    @cached_property
    def entries_of(self) -> dict[int, list[int]]:
        """By the first of some copies, the entries of them all."""
        found = defaultdict(list)
        for at, entry in enumerate(self.entries):
            found[self.firsts[entry.place]].append(at)
        return found

    @cached_property
    def families(self) -> list[tuple[Tool, ...]]:
        """For each set of servers that are copies, one tool as each of them has it."""
        groups = (tuple(self.tools[at] for at in places) for places in self.copies.values() if len(places) > 1)
        return list({tuple(tool.server for tool in group): group for group in groups}.values())[:MOST_FAMILIES]

    @cached_property
    def general(self) -> list[int]:
        return [first for first in self.copies if is_general(self.tools[first])]

    @cached_property
    def languages(self) -> set[Language]:
        return {entry.language for entry in self.entries}

    def known_vectors(self, models: Models) -> Vectors:
        """With whatever is stored for the encoders that are loaded. Nothing is encoded."""
        with self._lock:
            if self._vectors is None:
                entries = self.entries
                self._vectors = Vectors(
                    [_UNKNOWN] * len(entries),
                    np.zeros((len(entries), models.encoder("en").width), np.float32),
                    np.array([entry.place for entry in entries]),
                    np.array([isinstance(entry.text, str) for entry in entries], np.float32),
                    np.array([entry.is_facet for entry in entries], bool),
                    np.zeros(len(entries), bool),
                )
            for language in self.languages - self._looked_up:
                if models.is_loaded(language):
                    rows = [at for at, entry in enumerate(self.entries) if entry.language == language]
                    self._fill(rows, models.encoder(language).stored([self.entries[at].text for at in rows]))
                    self._looked_up.add(language)
            return self._vectors

    def _fill(self, rows: Sequence[int], found: Iterable[ToolVectors | None]) -> None:
        assert self._vectors
        for at, vectors in zip(rows, found, strict=True):
            if vectors is not None:
                self._vectors.each[at], self._vectors.whole[at] = vectors, vectors.whole
                self._vectors.known[at] = True

    def unknown(self, models: Models) -> list[int]:
        return list(np.flatnonzero(~self.known_vectors(models).known).tolist())

    def encode(self, models: Models, rows: Sequence[int]) -> None:
        """Fill these rows, from the store if another router has encoded them meanwhile."""
        known = self.known_vectors(models).known
        for language in {self.entries[at].language for at in rows}:
            wanted = [at for at in rows if self.entries[at].language == language and not known[at]]
            self._fill(wanted, models.encoder(language).vectors([self.entries[at].text for at in wanted]))

    def vectors(self, models: Models) -> Vectors:
        """With every row filled, however long that takes."""
        self.encode(models, self.unknown(models))
        return self.known_vectors(models)

    def missing(self, models: Models) -> int:
        """How many tools have a text that is not encoded yet."""
        vectors = self.known_vectors(models)
        return len(np.unique(vectors.places[~vectors.known]))


def _within_bounds(facets: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    most = max(map(len, facets), default=0)
    while most > 1 and sum(min(len(texts), most) for texts in facets) > MOST_FACETS_IN_ALL:
        most -= 1
    return [texts[:most] for texts in facets]
