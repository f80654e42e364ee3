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
# A selection encodes this many new tools itself, in some seconds; more are left to the background.
MOST_NEW_TOOLS = 400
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
        self._retry_at = 0.0
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None
        self._to_warm: tuple[Tool, ...] | None = None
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
            wanted = self._to_warm if self._router else time.monotonic() >= self._retry_at
            if wanted and not self._worker:
                self._worker = threading.Thread(target=self._work, name="model", daemon=True)
                self._worker.start()

    def warm(self, tools: tuple[Tool, ...]) -> None:
        self._to_warm = tools
        self._outdated.set()
        if self._router:
            self.start()

    def close(self) -> None:
        self._to_warm, self._retry_at = None, float("inf")
        self._outdated.set()

    def select(self, request: Any, tools: Any, history: Any = None, settings: Settings | None = None) -> Selection:
        """Like `Router.select`; by keywords, with a note, while the model can't answer."""
        from router_mcp.selection.decision import without_model

        self.start()
        self._settled.wait(LOAD_WAIT_SECONDS)
        reason = self.problem or "the model is still being prepared"
        if router := self._router:
            try:
                if (new := router.unindexed(tools)) <= MOST_NEW_TOOLS:
                    return router.select(request, tools, history, settings=settings)
                self.warm(parse_tools(tools))
                reason = f"{new} tools are still being indexed"
            except ModelError as error:
                reason = str(error)
        return without_model(self._keywords.select(request, tools, history, settings=settings), reason)

    def _fail(self, problem: str, retry_in: float) -> None:
        self.state, self.problem, self._retry_at = "failed", problem, time.monotonic() + retry_in
        self._settled.set()

    def _load(self) -> None:
        from router_mcp.release.pull import is_pulled
        from router_mcp.router import Router

        try:
            if not is_pulled(self._model, self._backend):
                logger.info("preparing the model; selections go by keywords until it is ready")
                self._settled.set()
            self._router = Router.load(self._model, backend=self._backend)
        except Exception as error:  # whatever went wrong, the proxy must go on serving
            logger.warning("no model: %s", error, exc_info=not isinstance(error, RouterError | OSError))
            self._fail(str(error), retry_in=RETRY_SECONDS)
        else:
            self.state, self.problem = "ready", None
            self._settled.set()

    def _work(self) -> None:
        if not self._router:
            self._load()
        while True:
            with self._lock:
                self._outdated.clear()
                if not (self._router and (tools := self._to_warm)):
                    self._worker = None
                    return
                self._to_warm = None
            try:
                self._router.warm(tools, stop=self._outdated)
            except Exception as error:  # a selection will meet it again, and report it to its caller
                logger.warning("can't index the tools: %s", error)
