"""Copies of a server, such as production and staging, and which of them a request means.

The models can't tell copies apart, so they choose among distinct definitions, and the copy is chosen here.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from router_mcp.selection.inputs import Tool
from router_mcp.selection.keywords import terms
from router_mcp.selection.request.stance import Stance, is_a_place, is_beyond_the_rules, stance_in_any_language
from router_mcp.selection.text import READ_CHARS, words

# Two descriptions are of one tool if they share this much of their words, since some name their own server's folder.
ALIKE = 0.8

_PATH = re.compile(r"(?<![\w:/])(?:~|[A-Za-z]:)?[/\\][^\s,;\"'`()]*[^\s,;.\"'`()/\\]")
_ADDRESS = re.compile(r"\S*[/\\@]\S*")
# The words of a line mean the same. A request may use any, whichever the user has written.
_SYNONYMS = (
    ("prod", "production", "live", "prd", "生产", "线上", "producción", "produktion", "produção", "本番"),
    ("staging", "stage", "stg", "preprod", "pre-prod", "pre-production", "uat", "预发", "ステージング"),
    ("dev", "development", "开发"),
    ("test", "testing", "qa", "sandbox", "测试"),
    ("work", "office", "company", "business", "corporate", "job", "工作", "公司", "trabajo", "travail", "仕事"),
    ("personal", "private", "home", "family", "household", "个人", "私人", "privat", "personnel", "pessoal"),
)
# These leave no doubt wherever they stand. The others are also ordinary words, as in "does it work?".
_UNMISTAKABLE = re.compile(r"prod|production|staging|preprod|stg|prd|uat|personal|\w+[-_ .]\w.*|.*[^\x00-\x7f].*")
_ORDINARY = re.compile("|".join(word for line in _SYNONYMS for word in line))
_KINDS_OF_PLACE = "one|copy|version|server|instance|environment|env|account|db|database|cluster|folder|directory|side"
_FILLERS = frozenset({"mcp", "server", "the", "my"})
_PHRASE_END = re.compile(
    r"\s*(?:$|[^\w\s])|\s+(?:and|but|not|then|too|instead|now|to|for|only|please|before|after|with|by|in|on|at|as|so|if"
    r"|that|about|where|which|when|first|again|today|rather|alone|untouched|out|is|are|has|have|named|called|the|an?)\b",
    re.IGNORECASE,
)
# "A copy of production" doesn't describe production.
_OF_ANOTHER = re.compile(
    r"\b(?:(?:copy|clone|mirror|replica|snapshot) of|not|never|non-|before|from) ?(?:the )?\w+", re.I
)
_MOST_MENTIONS, _NAME_CHARS = 20, 200
SHARED_WORD_WEIGHT = 0.2
# A mention in passing outweighs a shared word, and a wanted one outweighs everything else.
_WEIGHTS: dict[Stance, float] = {"wanted": 8.0, "passing": 0.5, "refused": -16.0}


@dataclass(frozen=True)
class Choice:
    """The copies that the request may mean, the likeliest first. It is sure only if one is left."""

    tools: tuple[Tool, ...]
    # Whether the request names any of them, if only in passing.
    informed: bool


def group_copies(tools: Sequence[Tool]) -> list[int]:
    """For each tool, the place of the first one that has its definition on another server; or its own."""
    by_name: dict[str, list[int]] = defaultdict(list)
    for place, tool in enumerate(tools):
        if tool.server:
            by_name[tool.bare_name].append(place)
    firsts = list(range(len(tools)))
    for places in (places for places in by_name.values() if len(places) > 1):
        groups: list[tuple[int, set[str], set[str]]] = []
        for place in places:
            tool = tools[place]
            said = set(words(_ADDRESS.sub(" ", tool.description[:READ_CHARS]))) - set(words(tool.server))
            for first, theirs, servers in groups[:_MOST_MENTIONS]:
                if tool.server not in servers and len(said & theirs) >= ALIKE * len(said | theirs):
                    firsts[place] = first
                    servers.add(tool.server)
                    break
            else:
                groups.append((place, said, {tool.server}))
    return firsts


class _Profile(NamedTuple):
    """All that can tell a copy from the others. It is small, since it is kept as the key of a cache."""

    server: str
    aliases: tuple[str, ...]
    about: str
    definition: str

    @classmethod
    def of(cls, tool: Tool) -> "_Profile":
        aliases = tuple(alias[:_NAME_CHARS] for alias in tool.server_aliases[:_MOST_MENTIONS])
        definition = f"{tool.bare_name} {tool.description[:READ_CHARS]}"
        return cls(tool.server[:_NAME_CHARS], aliases, tool.server_description[:READ_CHARS], definition)

    @property
    def given_names(self) -> set[str]:
        return {name.strip().lower() for name in (self.server, *self.aliases) if name.strip()}

    @property
    def implied_names(self) -> set[str]:
        """From the description: words for a kind of environment, proper names, and pairs such as "design library"."""
        prose = _OF_ANOTHER.sub(" ; ", _PATH.sub(" ; ", self.about))
        said = re.findall(r"[\w-]+|[^\w\s]", prose.lower())
        environments = {word for word in said if any(word in line for line in _SYNONYMS)}
        proper = {name.lower() for name in re.findall(r"(?<=[a-z,] )[A-Z][\w-]{2,}", prose)}
        return environments | proper | {" ".join(pair) for pair in pairwise(said) if all(map(terms, pair))}

    @property
    def paths(self) -> set[str]:
        return set(map(_plain_path, _PATH.findall(f"{self.about} {self.definition}")))


@dataclass(frozen=True)
class _Cues:
    """What points to one copy, and to none of the others."""

    given_names: set[str]
    # By name, its first word and a pattern for all of it.
    names: dict[str, tuple[str, str]]
    paths: set[str]
    rival_paths: set[str]
    terms: set[str]
    # A pattern of the words for what all the copies are, such as "calendar".
    kinds: str


def _with_synonyms(names: set[str]) -> set[str]:
    return names.union(*(line for line in _SYNONYMS if names & set(line)))


def _plain_path(path: str) -> str:
    return path.replace("\\", "/").lower()


def _of_the_others(sets: Sequence[set[str]], place: int) -> set[str]:
    return set().union(*sets[:place], *sets[place + 1 :])


def _extended(names: list[set[str]], more: Iterable[set[str]]) -> list[set[str]]:
    """A word that one copy has already is not given to another."""
    taken = set().union(*names)
    return [have | (new - taken) for have, new in zip(names, more, strict=True)]


def _spelt(name: str) -> tuple[str, str]:
    parts = re.split("[-_ ]", name)
    spelt = "[-_ ]".join(map(re.escape, parts))
    # Inside an identifier or a file's name, such as `staging_users`, it names something else.
    return parts[0], rf"(?:(?<![a-z0-9_/\\.#@-])|(?<=non-)){spelt}(?![a-z0-9_/\\-]|\.\w)" if name.isascii() else spelt


@lru_cache(maxsize=256)
def _cues(copies: tuple[_Profile, ...]) -> list[_Cues]:
    names = [copy.given_names for copy in copies]
    names = _extended(names, (set(words(copy.server)) - _FILLERS for copy in copies))
    names = _extended(names, map(_with_synonyms, names))
    names = _extended(names, (copy.implied_names for copy in copies))
    names = _extended(names, map(_with_synonyms, names))
    paths, said = [copy.paths for copy in copies], [set(terms(copy.about)) for copy in copies]
    shared = set.intersection(*(set(words(f"{copy.server} {copy.about} {copy.definition}")) for copy in copies))
    kinds = "|".join([_KINDS_OF_PLACE, *sorted(re.escape(word.removesuffix("s")) for word in shared if terms(word))])
    return [
        _Cues(
            copy.given_names,
            {name: _spelt(name) for name in names[place] - _of_the_others(names, place)},
            paths[place] - _of_the_others(paths, place),
            _of_the_others(paths, place) - paths[place],
            said[place] - _of_the_others(said, place),
            kinds,
        )
        for place, copy in enumerate(copies)
    ]


def _by_name(request: str, cues: _Cues) -> Iterator[Stance]:
    lowered = request.lower()
    for name, (first_word, pattern) in cues.names.items():
        for found in (
            islice(re.finditer(pattern, request, re.IGNORECASE), _MOST_MENTIONS) if first_word in lowered else ()
        ):
            after, attitude = request[found.end() :][:40], stance_in_any_language(request, *found.span())
            ends_phrase = bool(_PHRASE_END.match(after))
            # "to work" and "in test mode" are no places, but "on dev" and "the work calendar" are.
            is_infinitive = request[: found.start()].lower().endswith(" to ") and name in ("work", "test", "stage")
            is_complete = ends_phrase or (name in cues.given_names and not _ORDINARY.fullmatch(name))
            placed = is_a_place(request, found.start()) and is_complete and not is_infinitive
            labelled = re.match(rf"(?:'s)?\s+(?:{cues.kinds})s?\b|:", after, re.IGNORECASE)
            is_alone = ends_phrase and (attitude == "refused" or not request[: found.start()].rsplit(".")[-1].strip())
            yield attitude if _UNMISTAKABLE.fullmatch(name) or placed or labelled or is_alone else "passing"


def _by_path(request: str, cues: _Cues) -> Iterator[Stance]:
    for found in islice(_PATH.finditer(request), _MOST_MENTIONS):
        path = f"{_plain_path(found[0])}/"
        # One copy's folder may lie inside another's.
        above = [folder for folder in cues.paths | cues.rival_paths if path.startswith(f"{folder}/")]
        if above and max(above, key=len) in cues.paths:
            attitude = stance_in_any_language(request, *found.span())
            yield attitude if attitude == "refused" or is_beyond_the_rules(request) else "wanted"
        elif not above and any(folder.startswith(path) for folder in cues.paths):
            yield "passing"


def choose_copy(copies: Sequence[Tool], request: str) -> Choice:
    """Where the request says nothing, the order of `copies` stands."""
    profiles = [_Profile.of(tool) for tool in copies]
    in_order = tuple(sorted(profiles))
    by_profile = dict(zip(in_order, _cues(in_order), strict=True))
    cues = [by_profile[profile] for profile in profiles]
    said = [{*_by_name(request, own), *_by_path(request, own)} for own in cues]
    asked = set(terms(request))
    if not any(said):
        # The user may have said before which copy this very request is for.
        said = [{"wanted"} if asked in (set(terms(each)) for each in tool.examples) else set() for tool in copies]
    scores = [
        sum(_WEIGHTS[each] for each in stances) + min(SHARED_WORD_WEIGHT * len(asked & own.terms), 2)
        for stances, own in zip(said, cues, strict=True)
    ]
    possible = order = sorted(range(len(copies)), key=lambda place: -scores[place])
    if not any({"wanted", "refused"} <= stances for stances in said):
        wanted = [place for place in order if "wanted" in said[place]]
        # Whoever rules out every copy but one means that one; whoever rules out all of them leaves it open.
        possible = wanted or [place for place in order if "refused" not in said[place]] or order
    return Choice(tuple(copies[place] for place in possible), informed=any(said))
