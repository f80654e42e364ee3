"""Pick the one right tool for a request, or none.

from router_mcp import Router, Tool

Router.load().select("is it raining in Oslo?", [Tool("get_weather", "Current weather for a city.")])
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from router_mcp.moves import keep_former_paths

if TYPE_CHECKING:
    from router_mcp.errors import InputError, ModelError, RouterError
    from router_mcp.router import Router
    from router_mcp.selection.inputs import Tool, Turn
    from router_mcp.selection.result import Candidate, Selection, Step
    from router_mcp.selection.settings import Fallback, Settings

__all__ = [
    "Candidate",
    "Fallback",
    "InputError",
    "ModelError",
    "Router",
    "RouterError",
    "Selection",
    "Settings",
    "Step",
    "Tool",
    "Turn",
]

_MODULES = ("errors", "selection.inputs", "selection.result", "selection.settings", "router")

keep_former_paths()


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `--help` and the MCP handshake don't wait for numpy.
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
