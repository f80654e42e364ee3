"""Encodes a catalog's texts: all of them behind the selections, and for a selection no more than it has time for."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import zip_longest

from filelock import FileLock

from router_mcp.errors import ModelError, RouterError
from router_mcp.selection.evidence import CANDIDATES, Query, best_by_keywords
from router_mcp.selection.index import Index
from router_mcp.selection.language import Language
from router_mcp.selection.models.ensemble import Models
from router_mcp.state import cache_folder

# So few that a selection which arrives meanwhile shares the processor only for a moment.
TEXTS_AT_ONCE = 4
# Routers take turns, and find each other's work in the store. One that is frozen must not hold up the rest for long.
LOCK_FILE, LOCK_SECONDS = "indexing.lock", 3.0
# Enough to load the multilingual encoder from disk. If it takes longer it is being downloaded, and nobody waits.
LOADING_SECONDS = 10.0
# The keyword score of a tool that shares one common word with a short request.
WEAK_MATCH = 0.15

Progress = Callable[[int, int], object]
"""Is told how many tools are indexed, and of how many."""


class Cancelled(RouterError):
    """Nobody waits for the selection any longer."""


@dataclass(frozen=True)
class Budget:
    """What a selection may spend on tools that are not indexed: the time until `deadline`, and so many texts."""

    deadline: float
    texts: int
    cancelled: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled("the selection was cancelled")


class Indexer:
    def __init__(self, models: Models) -> None:
        self.models = models
        self._selections = 0
        self._changed = threading.Condition()
        # One selection uses all of the engine's threads, so two at once would both be slower.
        self.engines = threading.Lock()
        self._loading: tuple[Future[object], float] | None = None

    @contextmanager
    def selecting(self) -> Iterator[None]:
        """Indexing pauses meanwhile."""
        with self._changed:
            self._selections += 1
        try:
            yield
        finally:
            with self._changed:
                self._selections -= 1
                self._changed.notify_all()

    def give_way(self) -> None:
        with self._changed:
            # Not for ever, or a router that is never idle would never finish.
            self._changed.wait_for(lambda: not self._selections, LOCK_SECONDS)

    def missing(self, index: Index) -> int:
        """Tools in other languages can be looked up only once their encoder is loaded."""
        for language in index.languages:
            self._is_loaded(language, until=float("inf"))
        return index.missing(self.models)

    def complete(self, index: Index, stop: threading.Event | None = None, progress: Progress | None = None) -> None:
        if not index.unknown(self.models):
            return
        # English first, since the other encoder may have to be downloaded.
        for language in sorted(index.languages, key=lambda language: language != "en"):
            self.models.encoder(language)
            rows = [at for at in index.unknown(self.models) if index.entries[at].language == language]
            for start in range(0, len(rows), TEXTS_AT_ONCE):
                if stop and stop.is_set():
                    return
                self.give_way()
                with _turn_among_routers():
                    index.encode(self.models, rows[start : start + TEXTS_AT_ONCE])
                if progress:
                    progress(len(index.tools) - index.missing(self.models), len(index.tools))

    def for_queries(self, index: Index, queries: Sequence[Query], budget: Budget) -> bool:
        """Encode their best candidates by keywords, or all that is missing if that is little. True if it took any."""
        for language in {query.language for query in queries}:
            if not self._is_loaded(language, until=float("inf")):
                raise ModelError("the multilingual model is still being prepared")
        if not index.unknown(self.models):
            return False
        is_small = len(index.entries) <= budget.texts
        languages = {each for each in index.languages if self._is_loaded(each, float("inf") if is_small else 0)}
        unknown = {at for at in index.unknown(self.models) if index.entries[at].language in languages}
        ranks = zip_longest(*(best_by_keywords(query, index, CANDIDATES) for query in queries))
        rows = [place for rank in ranks for place in rank if place in unknown]
        # If keywords point nowhere, any other tool is as good a guess.
        is_lost = any(index.keywords.scores(query.request).max() < WEAK_MATCH for query in queries)
        rest = sorted(unknown) if is_lost or len(unknown) <= budget.texts else ()
        rows = list(dict.fromkeys([*rows, *rest]))[: budget.texts]
        for start in range(0, len(rows), TEXTS_AT_ONCE):
            budget.check()
            index.encode(self.models, rows[start : start + TEXTS_AT_ONCE])
            if time.monotonic() > budget.deadline:
                break
        return bool(rows)

    def _is_loaded(self, language: Language, until: float) -> bool:
        """Starts the loading in a thread of its own, and waits for it at most `until`."""
        if self.models.is_loaded(language):
            return True
        with self._changed:
            if self._loading is None or (self._loading[0].done() and time.monotonic() > self._loading[1] + 60):
                self._loading = Future(), time.monotonic()
                threading.Thread(target=self._load, args=(language, self._loading[0]), daemon=True).start()
            loaded, started = self._loading
        wait([loaded], max(min(until, started + LOADING_SECONDS) - time.monotonic(), 0))
        return self.models.is_loaded(language)

    def _load(self, language: Language, loaded: Future[object]) -> None:
        try:
            loaded.set_result(self.models.encoder(language))
        except Exception as error:  # indexing meets the same failure, and reports it
            loaded.set_exception(error)


class Reservation(ExitStack):
    """One selection's use of the models, from when it first needs them. One that goes by a name never does."""

    def __init__(self, indexer: Indexer | None, index: Index, budget: Budget | None) -> None:
        super().__init__()
        self._indexer, self._index, self._budget = indexer, index, budget
        # If the selection had to do without some tools, how many were not indexed when it arrived.
        self.unindexed = 0

    def prepare(self, queries: Sequence[Query]) -> bool:
        """True if encoding their candidates has used up the time for the small model."""
        indexer, index, budget = self._indexer, self._index, self._budget
        assert indexer
        if budget is None:
            indexer.complete(index)
        self.enter_context(indexer.selecting())
        before = index.missing(indexer.models)
        encoded = budget is not None and indexer.for_queries(index, queries, budget)
        self.unindexed = before if before and index.missing(indexer.models) else 0
        # Only now: a new catalog must not hold up selections among known ones.
        self.enter_context(indexer.engines)
        if budget:
            budget.check()
        return encoded and self.unindexed > 0


@contextmanager
def _turn_among_routers() -> Iterator[None]:
    with ExitStack() as stack:
        # Without the lock, some work is done twice, and that is all.
        with suppress(OSError):
            stack.enter_context(FileLock(cache_folder() / LOCK_FILE, timeout=LOCK_SECONDS))
        yield
