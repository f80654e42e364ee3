"""The selector."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from router_mcp.fallback import second_opinion
from router_mcp.release.manifest import BUNDLED, read_manifest
from router_mcp.selection.cache import Cache
from router_mcp.selection.calibration import Weights, shortlist_length, with_own_model
from router_mcp.selection.decision import by_exact_name, decide, in_unread_language
from router_mcp.selection.evidence import Evidence, keyword_evidence, make_query, model_evidence
from router_mcp.selection.index import Index
from router_mcp.selection.inputs import MAX_TOOLS, NONE, Tool, Turn, parse_history, parse_request, parse_tools
from router_mcp.selection.models.ensemble import Models
from router_mcp.selection.result import Selection
from router_mcp.selection.settings import Settings

Tools = Iterable[Tool | Mapping[str, Any]]
History = Sequence[Turn | Mapping[str, Any]] | None

# Kept indexes share the vectors of their tools, but not their own tables.
INDEXED_TOOLS = MAX_TOOLS // 2


class Router:
    """Picks one tool for a request, or none. It never runs a tool, and is safe to share between threads."""

    def __init__(self, calibration: Mapping[str, Weights], models: Models | None = None) -> None:
        self.calibration, self._models = calibration, models
        self._indexes: Cache[tuple[Tool, ...], Index] = Cache(INDEXED_TOOLS, lambda index: len(index.tools) + 50)
        self._latest: tuple[object, Index] | None = None
        # One selection uses all of the engine's threads, so two at once would both be slower.
        self._turn = threading.Lock()

    @classmethod
    def load(cls, model: str | os.PathLike[str] | None = None, *, backend: str = "onnx") -> "Router":
        """Load the bundled release, or the one in the folder `model`, downloading its base models on first use.

        With the backend "llama.cpp", `model` may also be the GGUF file of any instruction-tuned model.
        """
        from router_mcp.release.backends import is_own_gguf
        from router_mcp.release.load import load_models
        from router_mcp.release.pull import pull

        path = None if model is None else Path(model).expanduser()
        folder = pull(path, backend=backend)
        calibration = read_manifest(folder).calibration
        if path is None or not is_own_gguf(path):
            return cls(calibration, load_models(folder, backend))
        from router_mcp.engines.llama_plain import LlamaPlain

        return cls(with_own_model(calibration), load_models(folder, small_model=LlamaPlain(path)))

    @classmethod
    def keywords(cls) -> "Router":
        """A router that needs no model, and is much less accurate."""
        return cls(read_manifest(BUNDLED).calibration)

    def select(
        self, request: str, tools: Tools, history: History = None, *, settings: Settings | None = None
    ) -> Selection:
        """Choose among `tools`. `history` holds the turns before the request, oldest first."""
        return self.explain(request, tools, history, settings=settings)[0]

    def explain(
        self, request: str, tools: Tools, history: History = None, *, settings: Settings | None = None
    ) -> tuple[Selection, Evidence | None]:
        """A selection with the scores behind it, if it took any."""
        request, turns, index = parse_request(request), parse_history(history), self._index(tools)
        settings = settings or Settings()
        if not index.tools:
            return Selection(NONE, "none", 1.0, "exact_name", note="No tools are on offer."), None
        if named := index.mentions.exact(request):
            return by_exact_name([index.tools[place] for place in named]), None
        evidence = self._evidence(request, turns, index)
        selection = decide(evidence, self.calibration[evidence.route], settings.caution)
        language = evidence.query.language
        if not (self._models.reads(language) if self._models else language == "en"):
            selection = in_unread_language(selection)
        if settings.fallback and selection.confidence < settings.fallback.below:
            selection = second_opinion(settings.fallback, request, turns, selection)
        return selection, evidence

    def unindexed(self, tools: Tools) -> int:
        """How many tools a selection would first have to encode."""
        return self._index(tools).missing(self._models) if self._models else 0

    def warm(self, tools: Tools, stop: threading.Event | None = None) -> None:
        """Do now what the first selections among these tools would have to."""
        index = self._index(tools)
        if self._models and index.tools:
            index.vectors(self._models)
            for tool in index.tools:
                if (stop and stop.is_set()) or not self._models.small_model.warm(tool):
                    break

    def _evidence(self, request: str, history: tuple[Turn, ...], index: Index) -> Evidence:
        query = make_query(request, history, index)
        if not self._models:
            return keyword_evidence(query, index)
        # Outside the lock: a new catalog must not hold up selections among known ones.
        index.vectors(self._models)
        with self._turn:
            return model_evidence(query, index, self._models, partial(shortlist_length, self.calibration))

    def _index(self, tools: Tools) -> Index:
        if (latest := self._latest) and latest[0] is tools:
            return latest[1]
        parsed = parse_tools(tools)
        # Sorted, so that the order in which tools are given can't even break a tie.
        ordered = tuple(sorted(parsed, key=lambda tool: tool.name))
        index = self._indexes.get(ordered) or self._indexes.put(ordered, Index(ordered))
        if tools == parsed:  # a tuple of Tools, which can't change behind our back
            self._latest = (tools, index)
        return index
