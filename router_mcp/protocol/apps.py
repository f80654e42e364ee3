"""What a tool's definition says about MCP Apps, the extension by which a client shows a tool's result in a view."""

from router_mcp.protocol.messages import Json

VIEW_SCHEME = "ui://"
MODEL, APP = "model", "app"

# The extension's first spelling, and ChatGPT's. Servers often send them beside `ui.resourceUri`.
_FLAT_VIEW_KEYS = ("ui/resourceUri", "openai/outputTemplate")


def view_of(tool: Json) -> str | None:
    """The URI of the tool's view."""
    if not (meta := tool.get("_meta")):
        return None
    uris = (_ui(tool).get("resourceUri"), *map(meta.get, _FLAT_VIEW_KEYS))
    return next((uri for uri in uris if isinstance(uri, str) and uri.startswith(VIEW_SCHEME)), None)


def with_view(tool: Json, uri: str) -> Json:
    old = view_of(tool)
    meta = {key: uri if key in _FLAT_VIEW_KEYS and value == old else value for key, value in tool["_meta"].items()}
    if "resourceUri" in _ui(tool):
        meta["ui"] = {**_ui(tool), "resourceUri": uri}
    return {**tool, "_meta": meta}


def is_visible_to(tool: Json, audience: str) -> bool:
    """`audience` is MODEL or APP. A tool that doesn't say is for both."""
    visibility = _ui(tool).get("visibility")
    if isinstance(visibility, str):
        return visibility == audience
    return not isinstance(visibility, list) or audience in visibility


def only_for(tool: Json, audience: str) -> Json:
    return {**tool, "_meta": {**tool.get("_meta", {}), "ui": {**_ui(tool), "visibility": [audience]}}}


def _ui(tool: Json) -> Json:
    ui = tool.get("_meta", {}).get("ui")
    return ui if isinstance(ui, dict) else {}
