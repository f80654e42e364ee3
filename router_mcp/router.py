"""The selector with its models: what programs and the server use."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from router_mcp.fallback import second_opinion
from router_mcp.indexer import Budget, Indexer, Progress, Reservation
from router_mcp.release.manifest import BUNDLED, read_manifest
from router_mcp.selection.cache import Cache
from router_mcp.selection.calibration import Weights, completed, with_own_model
from router_mcp.selection.decision import as_provisional
from router_mcp.selection.evidence import Evidence
from router_mcp.selection.index import Index
from router_mcp.selection.inputs import (
    NONE,
    Tool,
    Turn,
    parse_history,
    parse_request,
    parse_steps,
    parse_tools,
)
from router_mcp.selection.models.ensemble import Models
from router_mcp.selection.request.pasted import own_words
from router_mcp.selection.result import Selection, Step, json_length
from router_mcp.selection.selector import Selector
from router_mcp.selection.settings import Fallback, Settings

Tools = Iterable[Tool | Mapping[str, Any]]
History = Sequence[Turn | Mapping[str, Any]] | None

# Indexes are kept up to about this size, which would be so many tools with short definitions.
INDEX_BYTES = 64 * 2**20
INDEXED_TOOLS = INDEX_BYTES // 16_000


class Router:
    """Picks one tool for a request, or none. It never runs a tool, and is safe to share between threads."""

    def __init__(self, calibration: Mapping[str, Weights], models: Models | None = None) -> None:
        self.calibration, self._models = calibration, models
        self._indexer = Indexer(models) if models else None
        self._indexes: Cache[tuple[Tool, ...], Index] = Cache(INDEX_BYTES, _bytes_of)
        self._latest: tuple[object, Index] | None = None

    @classmethod
    def load(cls, model: str | os.PathLike[str] | None = None, *, backend: str = "onnx") -> "Router":
        """Load the bundled release, or the one in the folder `model`, downloading its base models on first use.

        With the backend "llama.cpp", `model` may also be the GGUF file of any instruction-tuned model.
        """
        from router_mcp.release.backends import is_own_gguf
        from router_mcp.release.load import load_models
        from router_mcp.release.pull import pull

        path = None if model is None else Path(model).expanduser()
        folder = pull(path, backend=backend, multilingual=False)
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
        self,
        request: str,
        tools: Tools,
        history: History = None,
        *,
        settings: Settings | None = None,
        steps: Sequence[str] | None = None,
        server: str | None = None,
        budget: Budget | None = None,
    ) -> Selection:
        """Choose among `tools`. `history` holds the turns before the request, oldest first.

        `steps` has a phrase for each step of the request, and `server` the key or an alias of the only server to
        choose from. Without a `budget`, tools that are new are all indexed first.
        """
        return self.explain(request, tools, history, settings=settings, steps=steps, server=server, budget=budget)[0]

    def explain(
        self,
        request: str,
        tools: Tools,
        history: History = None,
        *,
        settings: Settings | None = None,
        steps: Sequence[str] | None = None,
        server: str | None = None,
        budget: Budget | None = None,
    ) -> tuple[Selection, Evidence | None]:
        """A selection with the scores behind it, or behind its first step, if it took any."""
        request, turns, steps = parse_request(request), parse_history(history), parse_steps(steps)
        index, settings = self._index(tools), settings or Settings()
        if not index.tools:
            return Selection(NONE, "none", 1.0, "exact_name", note="No tools are on offer."), None
        with Reservation(self._indexer, index, budget) as reservation:
            selector = Selector(index, self._models, completed(self.calibration), settings, reservation.prepare)
            selection, evidence = selector.select(request, turns, steps, server)
        if settings.fallback:
            selection = _with_second_opinions(settings.fallback, request, turns, selection, selector)
        if reservation.unindexed:
            selection = as_provisional(selection, reservation.unindexed)
        return selection, evidence

    def unindexed(self, tools: Tools) -> int:
        """How many tools a selection would first have to encode."""
        return self._indexer.missing(self._index(tools)) if self._indexer else 0

    def index(self, tools: Tools, stop: threading.Event | None = None, progress: Progress | None = None) -> None:
        """Encode the tools that are new, giving way to selections. What is done is kept on disk, for every router."""
        if self._indexer:
            self._indexer.complete(self._index(tools), stop, progress)

    def warm(self, tools: Tools, stop: threading.Event | None = None, progress: Progress | None = None) -> None:
        """Do now what the first selections among these tools would have to."""
        index = self._index(tools)
        if self._models and self._indexer:
            self._indexer.complete(index, stop, progress)
            index.products.connected()
            for tool in index.tools:
                self._indexer.give_way()
                if (stop and stop.is_set()) or not self._models.small_model.warm(tool):
                    break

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


def _bytes_of(index: Index) -> int:
    """Roughly: JSON takes several times its length as Python's objects, and a text's vectors take kilobytes."""
    definitions = sum(len(tool.description) + json_length(tool.input_schema) for tool in index.tools)
    return 8 * definitions + 12_000 * len(index.tools) + 100_000


def _with_second_opinions(
    fallback: Fallback, request: str, history: Sequence[Turn], first: Selection, selector: Selector
) -> Selection:
    def checked(text: str, selection: Selection) -> Selection:
        # A doubt between copies of one tool is not the fallback's to settle.
        names = [candidate.tool.bare_name for candidate in selection.candidates]
        shares = names.count(names[0]) if selection.status == "ambiguous" else 1
        if selection.decided_by == "exact_name" or shares * selection.confidence >= fallback.below:
            return selection
        second = second_opinion(fallback, text, history, selection)
        return selector.after_a_second_opinion(second, text) if second.decided_by == "fallback" else second

    if not first.steps:
        return checked(own_words(request), first)
    steps = tuple(Step(step.step, checked(step.step, step.selection)) for step in first.steps)
    return replace(steps[0].selection, steps=steps, small_model_read=first.small_model_read)
