"""Everything that is worked out once for a set of tools."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from router_mcp.selection.inputs import Tool
from router_mcp.selection.keywords import KeywordIndex
from router_mcp.selection.language import Language, detect
from router_mcp.selection.models.encoder import ToolVectors
from router_mcp.selection.models.ensemble import Models
from router_mcp.selection.models.interface import Floats, Integers
from router_mcp.selection.request.mentions import Mentions
from router_mcp.selection.text import clean, label


@dataclass(frozen=True)
class Entry:
    """A text by which a tool is found: its own, or one of its example requests."""

    place: int
    text: Tool | str
    language: Language


@dataclass(frozen=True)
class Vectors:
    """One row for each of the index's entries."""

    each: list[ToolVectors]
    whole: Floats
    places: Integers
    examples: Floats  # 1 for an example, 0 for a tool


class Index:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self.tools = tools
        self.mentions = Mentions(tools)
        self.keywords = KeywordIndex(tools)
        self._vectors: Vectors | None = None
        self._lock = threading.Lock()

    @cached_property
    def entries(self) -> list[Entry]:
        entries = []
        for place, tool in enumerate(self.tools):
            entries.append(Entry(place, tool, detect(clean(tool.description) or label(tool))))
            entries += [Entry(place, text, detect(clean(text))) for text in tool.examples if text.strip()]
        return entries

    def _texts(self) -> dict[Language, list[Tool | str]]:
        texts: dict[Language, list[Tool | str]] = {}
        for entry in self.entries:
            texts.setdefault(entry.language, []).append(entry.text)
        return texts

    def missing(self, models: Models) -> int:
        if self._vectors:
            return 0
        return sum(models.encoder(language).missing(texts) for language, texts in self._texts().items())

    def vectors(self, models: Models) -> Vectors:
        with self._lock:
            if self._vectors is None:
                found = {lang: iter(models.encoder(lang).vectors(texts)) for lang, texts in self._texts().items()}
                each = [next(found[entry.language]) for entry in self.entries]
                self._vectors = Vectors(
                    each,
                    np.array([vectors.whole for vectors in each], dtype=np.float32),
                    np.array([entry.place for entry in self.entries]),
                    np.array([isinstance(entry.text, str) for entry in self.entries], dtype=np.float32),
                )
            return self._vectors
