"""Well-known products that a request names, and whether a tool for them is on offer."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

from router_mcp.selection.inputs import Tool
from router_mcp.selection.request.stance import is_a_place, stance
from router_mcp.selection.text import READ_CHARS, words

# A server is for a product if this share of its tools say so.
SERVER_SHARE = 0.3
_LONGEST_NAME_WORDS = 3
# Hyphens, dots and underscores inside a word make it an identifier, such as `slack-notifier`.
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[-_.@/][A-Za-z0-9]+)*")


@dataclass(frozen=True)
class Named:
    """What one request says of products."""

    connected: frozenset[str] = frozenset()
    # Each as the request writes it.
    absent: tuple[tuple[str, str], ...] = ()
    absent_as_a_place: bool = False

    @property
    def any(self) -> bool:
        return bool(self.connected or self.absent)


@cache
def _table() -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """The products by spelling, and their jobs."""
    spellings, jobs = defaultdict(set), defaultdict(set)
    for line in files(__package__).joinpath("products.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            job, _, listed = line.partition(": ")
            for product in (each.split("/") for each in listed.split(", ")):
                jobs[product[0]].add(job)
                for spelling in product:
                    spellings[spelling].add(product[0])
    return dict(spellings), dict(jobs)


def _found(text: str) -> Iterator[tuple[str, int, int]]:
    spellings, tokens = _table()[0], list(_TOKEN.finditer(text))
    covered = 0
    for place, token in enumerate(tokens):
        for last in reversed(tokens[place : place + _LONGEST_NAME_WORDS]):
            written = text[token.start() : last.end()]
            if token.start() >= covered and (products := spellings.get(written.lower()) or spellings.get(written)):
                covered = last.end()
                yield from ((product, token.start(), covered) for product in sorted(products))


def _in_a_name(name: str) -> set[str]:
    """A key or a tool's name has no capitals to go by."""
    spaced = " ".join(words(name))
    return {product for text in (spaced, name.lower(), spaced.title()) for product, _, _ in _found(text)}


class Products:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools

    @cached_property
    def of_tools(self) -> list[frozenset[str]]:
        """For each tool, the products that it or its server is for."""
        own = [{product for product, _, _ in _found(tool.description[:READ_CHARS])} for tool in self._tools]
        for products, tool in zip(own, self._tools, strict=True):
            # "list_teams" is not for Teams.
            products.update(product for product in _in_a_name(tool.bare_name) if product.islower())
        sizes = Counter(tool.server for tool in self._tools)
        counts = Counter((tool.server, each) for tool, found in zip(self._tools, own, strict=True) for each in found)
        of_servers: dict[str, set[str]] = defaultdict(set)
        for (server, product), count in counts.items():
            if server and count >= SERVER_SHARE * sizes[server]:
                of_servers[server].add(product)
        for server, tool in {tool.server: tool for tool in self._tools}.items():
            of_servers[server].update(*map(_in_a_name, (server, *tool.server_aliases)))
            of_servers[server].update(product for product, _, _ in _found(tool.server_description[:READ_CHARS]))
        return [frozenset(found | of_servers[tool.server]) for tool, found in zip(self._tools, own, strict=True)]

    def connected(self) -> frozenset[str]:
        return frozenset().union(*set(self.of_tools))

    def named(self, request: str) -> Named:
        connected, absent, as_a_place = set(), {}, False
        for product, start, end in _found(request):
            is_first_word = not request[:start].strip(" \n") or request[:start].rstrip().endswith((".", "!", "?"))
            if (is_first_word and not product.islower()) or stance(request, start, end) != "wanted":
                continue
            if product in self.connected():
                connected.add(product)
            else:
                absent[product] = request[start:end]
                as_a_place = as_a_place or is_a_place(request, start)
        return Named(frozenset(connected), tuple(absent.items()), as_a_place)


def are_rivals(products: frozenset[str], named: Named) -> bool:
    """Whether a tool for these products does the job of one that the request names, and that is not connected."""
    jobs = _table()[1]
    return not products & named.connected and any(
        jobs[product] & jobs[absent] for product in products for absent, _ in named.absent
    )
