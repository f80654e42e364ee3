"""What a selection is made from, and the checks on it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from router_mcp.errors import InputError

NONE = "none"

MAX_TOOLS = 20_000
MAX_NAME_CHARS = 512
MAX_REQUEST_CHARS = 100_000
MAX_TURNS = 1_000
MAX_STEPS = 12
MAX_STEP_CHARS = 2_000


@dataclass(frozen=True)
class Tool:
    """A tool on offer.

    `name` is what a selection answers with. Where that is a routed name, `bare_name` is the server's own name for
    the tool. `examples` are requests that the tool should get. `server_aliases` and `server_description` are the user's
    own words for the server, which tell it from a copy.
    """

    name: str
    description: str = ""
    server: str = field(default="", kw_only=True)
    bare_name: str = field(default="", kw_only=True)
    input_schema: Mapping[str, Any] | None = field(default=None, kw_only=True, hash=False)
    read_only: bool = field(default=False, kw_only=True)
    examples: tuple[str, ...] = field(default=(), kw_only=True)
    server_aliases: tuple[str, ...] = field(default=(), kw_only=True)
    server_description: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError('"name" must be a non-empty string')
        if len(self.name) > MAX_NAME_CHARS:
            raise InputError(f'"name" has {len(self.name)} characters; shorten it to {MAX_NAME_CHARS}')
        for key in ("description", "server", "bare_name", "server_description"):
            if not isinstance(getattr(self, key), str):
                raise InputError(f'"{key}" of {self.name!r} must be a string')
        if not isinstance(self.input_schema, Mapping | None):
            raise InputError(f'"input_schema" of {self.name!r} must be an object')
        for key in ("examples", "server_aliases"):
            texts = getattr(self, key)
            if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
                raise InputError(f'"{key}" of {self.name!r} must be a list of strings')
            object.__setattr__(self, key, tuple(texts))
        object.__setattr__(self, "bare_name", self.bare_name or self.name)


@dataclass(frozen=True)
class Turn:
    """One earlier message of the conversation."""

    role: str
    content: str


def parse_tool(entry: object) -> Tool:
    """Read a tool as this project, MCP or an OpenAI-style API writes one."""
    if isinstance(entry, Tool):
        return entry
    if not isinstance(entry, Mapping):
        raise InputError('expected an object such as {"name": "get_weather", "description": "..."}')
    fields: Any = entry["function"] if isinstance(entry.get("function"), Mapping) else entry
    given = {key: value for key, value in fields.items() if value is not None}
    annotations = given.get("annotations")
    hinted = isinstance(annotations, Mapping) and annotations.get("readOnlyHint") is True
    return Tool(
        given.get("name", ""),
        given.get("description", ""),
        server=given.get("server", ""),
        input_schema=next((given[key] for key in ("input_schema", "inputSchema", "parameters") if key in given), None),
        read_only=hinted or given.get("read_only") is True,
        examples=given.get("examples", ()),
        server_aliases=given.get("server_aliases", ()),
        server_description=given.get("server_description", ""),
    )


def parse_tools(entries: object) -> tuple[Tool, ...]:
    """Check a list of tools, given as `Tool`s or as mappings."""
    if isinstance(entries, str | bytes | Mapping) or not isinstance(entries, Iterable):
        raise InputError('tools must be a list such as [{"name": "get_weather", "description": "..."}]')
    tools: list[Tool] = []
    places: dict[str, int] = {}
    for place, entry in enumerate(entries):
        if place == MAX_TOOLS:
            raise InputError(f"more than {MAX_TOOLS} tools; offer fewer")
        try:
            tool = parse_tool(entry)
        except InputError as error:
            raise InputError(f"tools[{place}]: {error}") from None
        if tool.name.strip().lower() == NONE:
            raise InputError(f'tools[{place}] is called {tool.name!r}, which is the answer for "no tool"; rename it')
        if (first := places.setdefault(tool.name, place)) != place:
            raise InputError(f"tools[{first}] and tools[{place}] are both called {tool.name!r}; rename or drop one")
        tools.append(tool)
    return tuple(tools)


def parse_request(request: object) -> str:
    if not isinstance(request, str) or not request.strip():
        raise InputError('the request is empty or not text; say what should be done, such as "list my open issues"')
    if len(request) > MAX_REQUEST_CHARS:
        raise InputError(f"the request has {len(request)} characters; summarise it in at most {MAX_REQUEST_CHARS}")
    return request.strip()


def parse_steps(steps: object) -> tuple[str, ...]:
    if steps is None:
        return ()
    example = '["find the open issues", "post them to the team channel"]'
    if not isinstance(steps, list | tuple):
        raise InputError(f'"steps" must be a list of short phrases, one for each step, such as {example}')
    if len(steps) > MAX_STEPS:
        raise InputError(f'"steps" has {len(steps)} items; send at most {MAX_STEPS}, and the rest in another request')
    for place, step in enumerate(steps):
        if not isinstance(step, str) or not step.strip():
            raise InputError(f'steps[{place}] is empty or not text; "steps" must be a list such as {example}')
        if len(step) > MAX_STEP_CHARS:
            raise InputError(f"steps[{place}] has {len(step)} characters; say it in at most {MAX_STEP_CHARS}")
    return tuple(step.strip() for step in steps)


def parse_history(entries: object) -> tuple[Turn, ...]:
    """Check earlier turns, oldest first. Of content given in parts, the text parts count."""
    if entries is None:
        return ()
    if not isinstance(entries, list | tuple):
        raise InputError('history must be a list such as [{"role": "user", "content": "..."}]')
    if len(entries) > MAX_TURNS:
        raise InputError(f"history has {len(entries)} turns; send the last few (at most {MAX_TURNS})")
    return tuple(_parse_turn(entry, place) for place, entry in enumerate(entries))


def _parse_turn(entry: object, place: int) -> Turn:
    if isinstance(entry, Turn):
        return entry
    if isinstance(entry, Mapping) and isinstance(entry.get("role"), str) and "content" in entry:
        content = entry["content"] or ""
        if isinstance(content, list):
            texts = (part.get("text") for part in content if isinstance(part, Mapping))
            content = " ".join(text for text in texts if isinstance(text, str))
        if isinstance(content, str):
            return Turn(entry["role"], content)
    raise InputError(f'history[{place}] must be an object such as {{"role": "user", "content": "..."}}')
