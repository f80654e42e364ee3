"""Tools and servers that a request names."""

import re
from collections import defaultdict
from collections.abc import Sequence

from router_mcp.selection.inputs import Tool
from router_mcp.selection.text import words

_QUOTES = "\"'`“”‘’"
_COMMAND = re.compile(r"(?:please )?(?:use|call|run|invoke) (?:the )?(?:tool )?(\S+)", re.IGNORECASE)
_FILLER_WORDS = frozenset({"mcp", "server"})
# Servers are often called `time` or `memory`, so a bare word is only a hint; these forms leave no doubt.
_EXPLICIT = (
    r"^{0}:(?!\S)",
    r"\b(?:use|using|via|with|in|on|from|ask) (?:the )?{0} mcp(?: server)?\b",
    r"\b(?:use|using|via|ask) (?:the )?{0}(?: server\b|(?=,| to |\.?$))",
)


def _bare(text: str) -> str:
    return text.strip().rstrip(".,:!?").strip(_QUOTES).removesuffix("()")


class Mentions:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._names = {tool.name: place for place, tool in enumerate(tools)}
        self._identifiers: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self.servers: dict[str, list[int]] = defaultdict(list)
        for place, tool in enumerate(tools):
            for spelling in {tuple(words(tool.name)), tuple(words(tool.bare_name))} - {()}:
                self._identifiers[spelling].append(place)
            if tool.server:
                self.servers[tool.server].append(place)
        self._server_words = {s: " ".join(w for w in words(s) if w not in _FILLER_WORDS) for s in self.servers}

    def exact(self, request: str) -> list[int]:
        """The tools whose name the request is, in any case style, or orders to be called."""
        if (whole := _bare(request)) in self._names:
            return [self._names[whole]]
        if " " not in whole:
            return self._identifiers.get(tuple(words(whole)), [])
        command = _COMMAND.match(request)
        # "run tests" is a request, and "run list_tests" a name.
        if command and len(words(name := _bare(command[1]))) > 1:
            return [self._names[name]] if name in self._names else self._identifiers.get(tuple(words(name)), [])
        return []

    def hinted(self, request: str) -> set[str]:
        """The servers whose name occurs in the request."""
        spaced, plain = (f" {' '.join(words(text))} " for text in (request, request.lower()))
        return {s for s, name in self._server_words.items() if name and (f" {name} " in spaced or f" {name} " in plain)}

    def explicit(self, request: str) -> tuple[str, str] | None:
        """The one server that the request surely asks for, and the request without its name."""
        found, hinted = [], self.hinted(request)
        for server in hinted:
            name = re.escape(server)
            patterns = [pattern.format(name) for pattern in _EXPLICIT]
            if re.search(r"\w[-_]\w", server):
                patterns.append(rf"(?<!\S){name}(?![^\s,:])")
            rest, count = re.subn("|".join(patterns), " ", request, count=1, flags=re.IGNORECASE)
            if count and words(rest):
                found.append((server, rest.strip(" ,:")))
        return found[0] if len(found) == 1 else None
