"""Tools and servers that a request names."""

import re
from collections import defaultdict
from collections.abc import Sequence

from router_mcp.errors import InputError
from router_mcp.selection.inputs import Tool
from router_mcp.selection.request.clauses import asks
from router_mcp.selection.request.stance import is_a_place, is_quoted, stance
from router_mcp.selection.result import shorten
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
# Whole, so that a path or a file's name, such as `tests/read_file.py`, is not taken for the name inside it.
_IDENTIFIER = re.compile(r"[A-Za-z0-9_]+(?:[-./\\@][A-Za-z0-9_]+)*")
# What a client puts in front of a routed name.
_CLIENT_PREFIX = re.compile(r"mcp__[\w-]+?__")
_CALLED_A_TOOL = re.compile(r"\btool[ :]+\W?§|§\W{0,3} tool\b", re.IGNORECASE)
_ORDERED = re.compile(
    r"\b(?:use|using|call|run|invoke|with|via|try) (?:the )?`§`|^`§`|\b(?:use|call|invoke) §(?:\(\)| to )", re.I
)
_MEANS = re.compile(
    r"\b(?:use|using|call|calling|run|invoke|try|via|through|need|want|(?<!wrong )(?<!problem )(?<!issue )with"
    r"|(?:schema|arguments|parameters) (?:of|for)|arguments (?:does|do)) (?:the )?\W?§"
    r"(?!\W{0,3} (?:function|method|class))",
    re.IGNORECASE,
)
# The same word as the name of something in the user's own code or data.
_OTHER_THING = re.compile(
    r"\b(?:function|method|def|class|variable|file|folder|directory|table|column|field|branch|label|channel|test|string"
    r"|word|text|term|module|endpoint|named|called|titled|rename|grep(?: for)?"
    r"|(?:occurrences|usages|uses|definition) of|(?:calls|references) to) \W?§"
    r"|§\W{0,3} (?:function|method|class|variable|folder|directory|table|column|field|branch|channel|module|helper)\b"
    r"|\b(?:search|find|look)\b.* \W?§\W{0,3} (?:in|across|under)\b|\bsearch\b.+ for \W?§"
    r"|\bwhere\b.*§\W{0,3} (?:is )?(?:defined|used|called)",
    re.IGNORECASE,
)
_MOST_MENTIONS = 200


def _bare(text: str) -> str:
    return text.strip().rstrip(".,:!?").strip(_QUOTES).removesuffix("()")


class Mentions:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._names = {tool.name: place for place, tool in enumerate(tools)}
        self._identifiers: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._spellings: dict[str, list[int]] = defaultdict(list)
        self.servers: dict[str, list[int]] = defaultdict(list)
        for place, tool in enumerate(tools):
            for spelling in {tuple(words(tool.name)), tuple(words(tool.bare_name))} - {()}:
                self._identifiers[spelling].append(place)
            for written in {
                tool.name,
                tool.bare_name,
                *(f"{tool.server}{j}{tool.bare_name}" for j in ("__", ".", "/")),
            }:
                self._spellings[written.lower()].append(place)
            if tool.server:
                self.servers[tool.server].append(place)
        self._aliases = {server: tools[places[0]].server_aliases for server, places in self.servers.items()}
        self._server_words = [
            (server, " ".join(word for word in words(name) if word not in _FILLER_WORDS))
            for server, aliases in self._aliases.items()
            for name in (server, *aliases)
        ]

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

    def named(self, request: str) -> tuple[list[list[int]], set[int]]:
        """For each name that the request asks for, the tools that have it; and the tools that it rules out."""
        wanted = [exact] if (exact := self.exact(request)) else []
        refused: set[int] = set()
        found = ((each, _CLIENT_PREFIX.sub("", each[0], count=1)) for each in _IDENTIFIER.finditer(request))
        for match, name in [each for each in found if each[1].lower() in self._spellings][:_MOST_MENTIONS]:
            around = f"{request[max(match.start() - 60, 0) : match.start()]}§{request[match.end() : match.end() + 30]}"
            called_a_tool = bool(_CALLED_A_TOOL.search(around))
            # "follow-up" is a word of English, and "get-sum" is not.
            is_a_word = len(words(name)) == 1 or (bool(re.fullmatch(r"[a-z]+-(?:up|in|out|only|mail|run)", name)))
            is_means = called_a_tool or (not is_a_word and bool(_MEANS.search(around)))
            if not is_means and (_OTHER_THING.search(around) or (is_a_word and not _ORDERED.search(around))):
                continue
            owners = [self._names[name]] if name in self._names else self._spellings[name.lower()]
            attitude = stance(request, *match.span(), statements_count=True)
            if attitude == "refused":
                refused.update(owners)
            elif (attitude == "wanted" or (is_means and not is_quoted(request, *match.span()))) and not any(
                set(owners) <= set(each) for each in wanted
            ):
                wanted.append(owners)
        return [left for owners in wanted if (left := [each for each in owners if each not in refused])], refused

    def hinted(self, request: str) -> set[str]:
        """The servers whose name or alias occurs in the request."""
        spaced, plain = (f" {' '.join(words(text))} " for text in (request, request.lower()))
        return {s for s, name in self._server_words if name and (f" {name} " in spaced or f" {name} " in plain)}

    def placed(self, request: str) -> set[str]:
        """The servers that the request names as where it should be done."""
        hinted = self.hinted(request)
        return {
            server
            for server, name in self._server_words
            if name and server in hinted
            for found in re.finditer(rf"(?<![\w-]){'[-_ ]?'.join(map(re.escape, name.split()))}\b", request, re.I)
            if is_a_place(request, found.start()) and stance(request, *found.span()) == "wanted"
        }

    def explicit(self, request: str) -> tuple[str, str] | None:
        """The one server that the request surely asks for, and the request without its name."""
        found = []
        for server in self.hinted(request):
            name = re.escape(server)
            patterns = [pattern.format(name) for pattern in _EXPLICIT]
            # A key such as `acme-billing` is no word, but "acme-billing is down" is still not asked of it.
            if re.search(r"\w[-_]\w", server) and asks(request[len(server) :]):
                patterns.append(rf"^{name},?(?!\S)")
            match = re.search("|".join(patterns), request, re.IGNORECASE)
            if match and stance(request, *match.span()) == "wanted":
                rest = f"{request[: match.start()]} {request[match.end() :]}"
                found += [(server, rest.strip(" ,:"))] if words(rest) else []
        return found[0] if len(found) == 1 else None

    def places_of(self, server: str) -> list[int]:
        """The tools of the server that has this key or alias."""
        return [place for key in find_servers(server, self._aliases) for place in self.servers[key]]


def find_servers(name: object, aliases: dict[str, tuple[str, ...]]) -> list[str]:
    """`aliases` has every server's, by its key. Several servers may share an alias, such as `production`."""
    if not isinstance(name, str):
        raise InputError('"server" must be a string: the key or an alias of one server')
    if name in aliases:
        return [name]
    wanted = name.strip().casefold()
    if found := [key for key in aliases if key.casefold() == wanted] or [
        key for key, own in aliases.items() if wanted in (alias.casefold() for alias in own)
    ]:
        return found
    known = shorten(", ".join(f"{key} ({', '.join(own)})" if own else key for key, own in aliases.items()), 2_000)
    advice = f"the servers are: {known}" if known else 'no tool on offer has a server, so leave "server" out'
    raise InputError(f"there is no server {name!r:.100}; {advice}")
