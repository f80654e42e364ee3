"""A router for servers: it answers from the start, and gets better once its model is loaded."""

import logging
import os
import threading
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from router_mcp.errors import ModelError, RouterError
from router_mcp.selection.inputs import Tool, parse_tools
from router_mcp.selection.result import Selection
from router_mcp.selection.settings import Settings

if TYPE_CHECKING:
    from router_mcp.router import Router

# How long a selection waits for a model that is on disk already.
LOAD_WAIT_SECONDS = 20.0
# A selection encodes at most this many new texts itself, and starts on none later than this after it has arrived.
MOST_NEW_TOOLS, INDEXING_SECONDS = 64, 2.0
# Tools that come with a request are indexed for the next one, up to this many.
MOST_BROUGHT_TOOLS = 2_000
# A laptop that started offline gets its model at the first selection after this long.
RETRY_SECONDS = 60.0
NO_MODEL = "ROUTER_MCP_NO_MODEL"

logger = logging.getLogger(__name__)


def models_disabled() -> bool:
    return os.environ.get(NO_MODEL, "") not in ("", "0")


class BackgroundRouter:
    def __init__(self, model: Path | None = None, backend: str = "onnx") -> None:
        self._model, self._backend = model, backend
        self.state: Literal["loading", "ready", "failed"] = "loading"
        self.problem: str | None = None
        self._router: Router | None = None
        # Whether the router has an earlier release, which answers until the new one is prepared.
        self._is_earlier = False
        self._retry_at = 0.0
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None
        # While the catalog is being indexed: how many of its tools are done, and of how many.
        self.progress: tuple[int, int] | None = None
        self._catalog: tuple[Tool, ...] | None = None
        self._to_warm: tuple[Tool, ...] | None = None
        self._brought: tuple[Tool, ...] | None = None
        # Set when waiting is of no use: the model is loaded, has failed, or must first be downloaded.
        self._settled = threading.Event()
        self._outdated = threading.Event()
        if models_disabled():
            self._fail(f"{NO_MODEL} is set", retry_in=float("inf"))

    @cached_property
    def _keywords(self) -> "Router":
        from router_mcp.router import Router

        return Router.keywords()

    def start(self) -> None:
        """Pull, load and warm in a thread of its own. Calling it again does no harm."""
        with self._lock:
            due = time.monotonic() >= self._retry_at
            wanted = (self._to_warm or self._brought or (due and self._is_earlier)) if self._router else due
            if wanted and not self._worker:
                self._worker = threading.Thread(target=self._work, name="model", daemon=True)
                self._worker.start()

    def warm(self, tools: tuple[Tool, ...]) -> None:
        self._catalog = self._to_warm = tools
        self._outdated.set()
        if self._router:
            self.start()

    def close(self) -> None:
        self._to_warm, self._brought, self._retry_at = None, None, float("inf")
        self._outdated.set()

    def select(
        self,
        request: Any,
        tools: Any,
        history: Any = None,
        settings: Settings | None = None,
        *,
        steps: Any = None,
        server: Any = None,
        cancelled: threading.Event | None = None,
    ) -> Selection:
        """Like `Router.select`, but it never waits for the index; by keywords, with a note, while there is no model."""
        deadline = time.monotonic() + INDEXING_SECONDS
        self.start()
        self._settled.wait(LOAD_WAIT_SECONDS)
        from router_mcp.indexer import Budget
        from router_mcp.selection.decision import without_model

        budget = Budget(deadline, MOST_NEW_TOOLS, cancelled or threading.Event())
        budget.check()
        asked = {"settings": settings, "steps": steps, "server": server}
        reason = self.problem or "the model is still being prepared"
        if router := self._router:
            try:
                selection = router.select(request, tools, history, budget=budget, **asked)
            except ModelError as error:
                reason = str(error)
            else:
                if selection.provisional:
                    self._go_on_with(tools)
                return selection
        return without_model(self._keywords.select(request, tools, history, **asked), reason)

    def _go_on_with(self, tools: Any) -> None:
        if self._catalog and tools is self._catalog:
            # Indexing has failed, as it does while the multilingual encoder can't be downloaded.
            if not self._worker and time.monotonic() >= self._retry_at:
                self.warm(self._catalog)
        elif len(brought := parse_tools(tools)) <= MOST_BROUGHT_TOOLS:
            self._brought = brought
            self.start()

    def _fail(self, problem: str, retry_in: float) -> None:
        self.state, self.problem, self._retry_at = "failed", problem, time.monotonic() + retry_in
        self._settled.set()

    def _load(self) -> None:
        from router_mcp.release.pull import earlier_model, is_pulled
        from router_mcp.router import Router

        try:
            if not is_pulled(self._model, self._backend, multilingual=False):
                if not self._router and not self._model and (earlier := earlier_model(self._backend)):
                    self._router, self._is_earlier = Router.load(earlier, backend=self._backend), True
                    self.state = "ready"
                meanwhile = "the earlier one answers" if self._router else "selections go by keywords"
                logger.info("preparing the model; %s until it is ready", meanwhile)
                self._settled.set()
            router = Router.load(self._model, backend=self._backend)
            if self._is_earlier and self._catalog:
                router.index(self._catalog)
        except Exception as error:  # whatever went wrong, the proxy must go on serving
            logger.warning("can't prepare the model: %s", error, exc_info=not isinstance(error, RouterError | OSError))
            if self._router:
                self._retry_at = time.monotonic() + RETRY_SECONDS
            else:
                self._fail(str(error), retry_in=RETRY_SECONDS)
        else:
            self._router, self._is_earlier = router, False
            self.state, self.problem = "ready", None
            self._settled.set()

    def _work(self) -> None:
        if not self._router or (self._is_earlier and time.monotonic() >= self._retry_at):
            self._load()
        while True:
            with self._lock:
                self._outdated.clear()
                catalog, brought, self._to_warm = self._to_warm, self._brought, None
                if not (self._router and (catalog or brought)):
                    self._to_warm, self._worker = catalog, None
                    return
                self._brought = brought if catalog else None
            try:
                if catalog:
                    self._router.warm(catalog, self._outdated, self._note_progress)
                else:
                    # As a list, so that it doesn't take the catalog's place as the router's latest.
                    self._router.index(list(brought or ()), self._outdated)
            except Exception as error:  # a selection will meet it again, and report it to its caller
                logger.warning("can't index the tools: %s", error)
                self._retry_at = max(self._retry_at, time.monotonic() + RETRY_SECONDS)
            finally:
                self.progress = None

    def _note_progress(self, done: int, total: int) -> None:
        self.progress = (done, total) if done < total else None
