"""The few changes that a message needs on its way between the legacy and the modern protocol."""

from mcp_types import SERVER_INFO_META_KEY
from mcp_types.methods import CACHEABLE_METHODS

from router_mcp.protocol.messages import Json
from router_mcp.version import NAME, installed_version

_RESERVED = "io.modelcontextprotocol/"
_MODERN_ONLY = ("resultType", "ttlMs", "cacheScope")


def params_for_upstream(params: Json) -> Json:
    """Without what belongs to the client's own connection. The router offers no tasks."""
    forwarded = {key: value for key, value in params.items() if key not in ("_meta", "task")}
    meta = {
        key: value
        for key, value in (params.get("_meta") or {}).items()
        if key != "progressToken" and not key.startswith(_RESERVED)
    }
    return {**forwarded, "_meta": meta} if meta else forwarded


def result_for_client(method: str, result: Json, *, modern: bool) -> Json:
    meta = result.get("_meta")
    if modern:
        stamp = {SERVER_INFO_META_KEY: {"name": NAME, "version": installed_version()}}
        result = {"resultType": "complete", **result, "_meta": {**meta, **stamp} if isinstance(meta, dict) else stamp}
        if method in CACHEABLE_METHODS and result["resultType"] == "complete":
            # What the router serves depends on its user's credentials.
            return {"ttlMs": 0, **result, "cacheScope": "private"}
        return result
    result = {key: value for key, value in result.items() if key not in _MODERN_ONLY}
    if isinstance(meta, dict) and SERVER_INFO_META_KEY in meta:
        result["_meta"] = {key: value for key, value in meta.items() if key != SERVER_INFO_META_KEY}
        if not result["_meta"]:
            del result["_meta"]
    if not isinstance(structured := result.get("structuredContent"), dict | None):
        result["structuredContent"] = {"result": structured}
    return result


def tool_for_legacy_client(tool: Json) -> Json:
    """One output schema that is not for an object would make the client reject the whole list."""
    if tool.get("outputSchema", {"type": "object"}).get("type") == "object":
        return tool
    return {key: value for key, value in tool.items() if key != "outputSchema"}
