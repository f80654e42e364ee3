"""The kinds of list that an upstream offers, and the check of their entries.

Entries are checked one at a time, because clients reject a whole list for one invalid entry.
"""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from mcp_types.methods import SERVER_RESULTS
from mcp_types.version import LATEST_HANDSHAKE_VERSION
from pydantic import ValidationError

from router_mcp.config.documents import is_deeper
from router_mcp.protocol.messages import Json
from router_mcp.selection.inputs import MAX_NAME_CHARS

MAX_DEFINITION_BYTES = 2**20
MAX_DEFINITION_DEPTH = 100
_MAX_WARNINGS = 20
# What an assistant reads, or a client acts on. Icons and `_meta` may carry URLs and ids that change by themselves.
_FINGERPRINTED = ("title", "description", "inputSchema", "outputSchema", "annotations")


@dataclass(frozen=True)
class Kind:
    field: str
    method: str
    capability: str
    identity: str

    @property
    def changed(self) -> str:
        return f"notifications/{self.capability}/list_changed"


TOOLS = Kind("tools", "tools/list", "tools", "name")
PROMPTS = Kind("prompts", "prompts/list", "prompts", "name")
RESOURCES = Kind("resources", "resources/list", "resources", "uri")
TEMPLATES = Kind("resourceTemplates", "resources/templates/list", "resources", "uriTemplate")
KINDS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)


@dataclass(frozen=True)
class Listing:
    """Definitions by their name or URI, as the upstream sent them unless they had to be repaired."""

    items: dict[str, Json] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)


def check_list(kind: Kind, raw: list[Any], warnings: list[str]) -> Listing:
    listing = Listing(warnings=list(warnings))
    for place, item in enumerate(raw):
        name = item.get(kind.identity) if isinstance(item, dict) else None
        if not isinstance(name, str) or not name.strip() or (kind.identity == "name" and len(name) > MAX_NAME_CHARS):
            listing.warnings.append(f'{kind.method}: entry {place} is left out: it has no usable "{kind.identity}"')
            continue
        try:
            if name in listing.items:
                raise ValueError("an earlier entry has that name")
            listing.items[name] = checked = _check(kind, item)
        except ValueError as error:
            listing.warnings.append(f"{kind.method}: {name!r:.80} is left out: {error}")
            continue
        if fields := ", ".join(key for key in {**item, **checked} if item.get(key) != checked.get(key)):
            listing.warnings.append(f"{kind.method}: {name!r:.80} had an invalid {fields}, now repaired")
        if kind is TOOLS:
            text = json.dumps([checked.get(key) for key in _FINGERPRINTED], sort_keys=True)
            listing.fingerprints[name] = hashlib.sha256(text.encode()).hexdigest()[:32]
    if (extra := len(listing.warnings) - _MAX_WARNINGS) > 0:
        listing.warnings[_MAX_WARNINGS:] = [f"{kind.method}: and {extra} more such warnings"]
    return listing


def _check(kind: Kind, item: Json) -> Json:
    text = json.dumps(item)
    if len(text) > MAX_DEFINITION_BYTES:
        raise ValueError(f"its definition is over {MAX_DEFINITION_BYTES // 2**20} MB")
    if text.count("{") + text.count("[") > MAX_DEFINITION_DEPTH and is_deeper(item, MAX_DEFINITION_DEPTH):
        raise ValueError(f"its definition is nested more than {MAX_DEFINITION_DEPTH} levels deep")
    # The TypeScript SDK refuses null where a field is optional.
    item = {key: value for key, value in item.items() if value is not None}
    if kind is TOOLS:
        item["inputSchema"] = _repair_schema(item.get("inputSchema"))
    elif not isinstance(item.get("name"), str):
        item["name"] = item[kind.identity]
    # An output schema for something other than an object is valid in the modern era, and is kept from older clients.
    output = item.get("outputSchema")
    modern_only = isinstance(output, dict) and output.get("type") != "object"
    page = {kind.field: [{**item, "outputSchema": None} if modern_only else item]}
    model: Any = SERVER_RESULTS[kind.method, LATEST_HANDSHAKE_VERSION]
    try:
        model.model_validate(page, strict=True, by_name=False)
    except ValidationError as error:
        invalid = {problem["loc"][2] for problem in error.errors()}
        if "inputSchema" in invalid:
            raise ValueError("its inputSchema does not describe an object") from None
        item = {key: value for key, value in item.items() if key not in invalid}
    return item


def _repair_schema(schema: object) -> Json:
    if not isinstance(schema, dict):
        return {"type": "object"}
    wrong = [key for key, kind in (("properties", dict), ("required", list)) if not isinstance(schema.get(key), kind)]
    repaired = {key: value for key, value in schema.items() if key not in wrong}
    kinds = schema.get("type")
    return {**repaired, "type": "object"} if not kinds or (isinstance(kinds, list) and "object" in kinds) else repaired
