"""The router's own options: the "router" object of an upstream file."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from router_mcp.config import redaction
from router_mcp.config.entries import ToolFilter
from router_mcp.config.entry_parsing import parse_examples
from router_mcp.config.fields import Fields, check_characters
from router_mcp.config.rules import router_rules, rule_named
from router_mcp.config.variables import Variables
from router_mcp.errors import InputError
from router_mcp.selection.settings import Endpoint, Fallback, Settings

FORMAT_VERSION = 1
MAX_NAME_LENGTH = 64
MIN_NAME_LENGTH = 24

_KEYS = (
    *("version", "caution", "fallback", "pinned", "allow", "deny", "hold_changed_tools", "examples"),
    *("max_name_length", "folder", "workspace", "bare_variables", "learn", "propose", "ask", "read_only"),
    *("always_read", "env_vars", "record"),
)
_ENDPOINT_KEYS = ("url", "model", "timeout_seconds", "api_key")


@dataclass(frozen=True, kw_only=True)
class Options:
    settings: Settings = field(default_factory=Settings)
    pinned: tuple[str, ...] = ()
    filters: tuple[ToolFilter, ...] = ()
    ask: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    hold_changed_tools: bool = False
    examples: dict[str, tuple[str, ...]] = field(default_factory=dict)
    max_name_length: int = MAX_NAME_LENGTH
    learn: bool = False
    learnt: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By routed name, the requests that were corrected to it."""
    propose: Endpoint | None = None
    record: bool = True
    """Whether selections and calls are kept for the page."""


def parse_options(raw: dict[str, Any], earlier: Options, variables: Variables) -> Options:
    """Lay one file's options over those of the files before it. Every file's filter stays in force."""
    fields = Fields(raw)
    if raw.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f'this router-mcp reads "version": {FORMAT_VERSION}; write that, or upgrade router-mcp')
    check_characters(raw)
    rules = router_rules(raw)
    _refuse_unknown({key: value for key, value in raw.items() if not rule_named(key)}, _KEYS)
    caution, hold, learn = fields.number("caution"), fields.flag("hold_changed_tools"), fields.flag("learn")
    always_read, record = fields.flag("always_read"), fields.flag("record")
    fallback = _endpoint(fields.table("fallback"), (*_ENDPOINT_KEYS, "below"), variables)
    propose = _endpoint(fields.table("propose"), _ENDPOINT_KEYS, variables)
    length = int(fields.number("max_name_length") or earlier.max_name_length)
    if not MIN_NAME_LENGTH <= length <= MAX_NAME_LENGTH:
        raise InputError(f'"max_name_length" must be from {MIN_NAME_LENGTH} to {MAX_NAME_LENGTH}')
    own_filter = ToolFilter(rules.allow, rules.deny)
    return Options(
        settings=Settings(
            caution=earlier.settings.caution if caution is None else caution,
            fallback=Fallback(**fallback) if fallback else earlier.settings.fallback,
            always_read=earlier.settings.always_read if always_read is None else always_read,
        ),
        pinned=earlier.pinned + (fields.texts("pinned") or ()),
        filters=earlier.filters + (() if own_filter == ToolFilter() else (own_filter,)),
        ask=earlier.ask + rules.ask,
        read_only=earlier.read_only + rules.read_only,
        hold_changed_tools=earlier.hold_changed_tools if hold is None else hold,
        examples=earlier.examples | parse_examples(fields),
        max_name_length=length,
        learn=earlier.learn if learn is None else learn,
        propose=Endpoint(**propose) if propose else earlier.propose,
        record=earlier.record if record is None else record,
    )


def _endpoint(raw: dict[str, Any], keys: tuple[str, ...], variables: Variables) -> dict[str, Any]:
    if not raw:
        return {}
    _refuse_unknown(raw, keys)
    fields = Fields(raw)
    given: dict[str, Any] = {"url": ""}
    for name in ("url", "model", "api_key"):
        if text := fields.text(name):
            given[name] = variables.expand(text, is_value=True)
    for name in ("below", "timeout_seconds"):
        if (number := fields.number(name)) is not None:
            given[name] = number
    redaction.remember(given.get("api_key", ""))
    redaction.remember_url(given["url"])
    return given


def _refuse_unknown(raw: dict[str, Any], known: tuple[str, ...]) -> None:
    # A misspelt "deny" must not quietly expose tools.
    for key in sorted(raw.keys() - set(known)):
        close = get_close_matches(key, known, n=1)
        advice = f'did you mean "{close[0]}"?' if close else f"use one of {', '.join(known)}"
        raise InputError(f'there is no option "{key}"; {advice}')
