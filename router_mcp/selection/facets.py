"""What only a tool's schema or a late sentence of its description says, as short texts by which it can be found."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from router_mcp.selection.inputs import Tool
from router_mcp.selection.text import clean, words

# The encoder's one vector for a tool says little of what stands after this much of its description.
READ_WELL_CHARS = 240
DESCRIPTION_CHARS, FACET_CHARS = 8_000, 160
MOST_FACETS, MOST_PARAMETERS, MOST_VALUES = 24, 64, 32
# Paging and owners' names are described alike in tool after tool, and tell none of them from another.
MOST_SHARERS = 2
FEWEST_WORDS = 3

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。]")
_RUNS = r"\b(?:runs?|exec|executes?|evaluates?|eval|starts?|arbitrary|raw|any)\b(?: [\w/-]+){0,3}? "
# A tool that runs anything says nothing of the jobs that people have for it, so these stand in for that.
_JOBS_OF_GENERAL_TOOLS = {
    re.compile(
        rf"{_RUNS}(?:shell|terminal|bash|powershell|(?:system|cli|os|remote) commands?|commands?(?= on| in|\.))"
    ): (
        "Check the machine's disk space, memory, CPU load and uptime.",
        "Start, stop or restart a service or a program on the machine.",
        "Install, update or list packages and dependencies.",
        "Run a project's tests, build, linter or formatter.",
        "Compress, unpack, convert, download or checksum files.",
        "Change permissions, users, environment variables or scheduled jobs.",
        "Check the network: ping a host, look up DNS, see open ports and certificates.",
        "See which version of a program is installed.",
        "Use command-line programs such as git, docker, ssh, curl or ffmpeg.",
    ),
    re.compile(rf"{_RUNS}(?:sql|select quer|database quer)"): (
        "Count the records in a table that meet a condition.",
        "Compute totals, averages, maximums or top ten lists from the data in the database.",
        "Find and show rows of a table, such as customers, orders or users.",
        "Join tables, group rows, or find duplicates and missing values.",
    ),
    re.compile(rf"{_RUNS}(?:sql|insert, update|database quer)(?!.*read.only)"): (
        "Add, change or remove rows of a table.",
        "Create or alter tables, columns, indexes and views.",
    ),
    re.compile(rf"{_RUNS}(?:python|code)\b"): (
        "Calculate a number, a date or a statistic.",
        "Parse, convert, encode or hash text and data.",
        "Generate random values, simulate something, or plot data.",
    ),
    re.compile(rf"{_RUNS}javascript\b.*\b(?:page|browser)\b"): (
        "Read or count the elements, styles, cookies or storage of the open page.",
        "Scroll the open page, or change its contents.",
    ),
    re.compile(r"\b(?:send|make|perform|any)s?\b(?: \w+){0,2} https? requests?\b"): (
        "Call an API endpoint or a webhook at a URL.",
        "Check a URL's status code, headers or redirects.",
    ),
}
# These take a query, a script or a request in some language of their own, and no one list of jobs would suit them all.
_TAKES_ANYTHING = re.compile(
    r"\b(?:run|execute|evaluate)s? (?:an? )?(?:(?!saved|stored|search|named)[\w-]+ )?"
    r"(?:quer(?:y|ies)|select|statement|script|expression|snippet)\b"
    r"|\b(?:arbitrary|raw|any)(?: [\w-]+){0,2} (?:quer(?:y|ies)|request|endpoint|command|script)s?\b"
)
# An enum under one of these names lists what the tool does; any other lists what it does it to, or how.
_ACTION_WORDS = frozenset({"action", "operation", "op", "method", "command", "mode", "event", "task", "function"})


def facets_of(tools: Sequence[Tool]) -> list[tuple[str, ...]]:
    """For each tool. Its copies on other servers don't count as sharing a text."""
    found = [tuple(dict.fromkeys(text[:FACET_CHARS] for text in _texts(tool))) for tool in tools]
    pairs = {(tool.bare_name, text) for tool, texts in zip(tools, found, strict=True) for text in texts}
    sharers = Counter(text for _, text in pairs)
    return [
        (*_general_jobs(tool.bare_name, tool.description[:READ_WELL_CHARS]), *own[:MOST_FACETS])
        for tool, own in zip(tools, ([t for t in texts if sharers[t] <= MOST_SHARERS] for texts in found), strict=True)
    ]


def is_general(tool: Tool) -> bool:
    """Whether it runs any command, query or code, and so can do much that its description doesn't say."""
    return _is_general(tool.bare_name, tool.description[:READ_WELL_CHARS])


@lru_cache(maxsize=4_096)
def _is_general(name: str, description: str) -> bool:
    return bool(_general_jobs(name, description) or _TAKES_ANYTHING.search(_in_words(name, description)))


def _in_words(name: str, description: str) -> str:
    return f"{' '.join(words(name))}. {clean(description).lower()}"


@lru_cache(maxsize=4_096)
def _general_jobs(name: str, description: str) -> tuple[str, ...]:
    said = _in_words(name, description)
    return tuple(job for pattern, jobs in _JOBS_OF_GENERAL_TOOLS.items() if pattern.search(said) for job in jobs)


def _texts(tool: Tool) -> Iterator[str]:
    """The most telling first."""
    parameters = list(_parameters(tool.input_schema or {}))
    for name, schema, _ in parameters:
        if _ACTION_WORDS & set(words(name)):
            yield from _actions(schema)
    for name, schema, required in parameters:
        values = _values(schema)
        if values and _ACTION_WORDS & set(words(name)):
            continue
        about = _description(schema)
        if values:
            yield clean(f"{about[:80] or ' '.join(words(name))}: {', '.join(' '.join(words(v)) for v in values)}")
        elif not required and len(about.split()) >= FEWEST_WORDS:
            yield clean(f"{' '.join(words(name))}: {_SENTENCE_END.split(about)[0]}")
    yield from _late_sentences(tool.description)


def _parameters(schema: Mapping[str, Any], depth: int = 0) -> Iterator[tuple[str, Mapping[str, Any], bool]]:
    """Each with its name and whether it is required, down to the members of a parameter that is an object."""
    properties, required = schema.get("properties"), schema.get("required")
    if not isinstance(properties, Mapping):
        return
    for name, own in islice(properties.items(), MOST_PARAMETERS):
        if isinstance(own, Mapping):
            own = _resolved(own, schema)
            yield str(name), own, isinstance(required, list) and name in required
            if depth == 0:
                items = own.get("items")
                yield from islice(_parameters(items if isinstance(items, Mapping) else own, 1), MOST_VALUES)


def _resolved(own: Mapping[str, Any], root: Mapping[str, Any]) -> Mapping[str, Any]:
    """Pydantic puts an enum behind a reference, and an optional parameter into a union with null."""
    union = own.get("anyOf") or own.get("allOf")
    if isinstance(union, list) and isinstance(union[0], Mapping) and "const" not in union[0]:
        own = {**union[0], **own}
    table, _, name = str(own.get("$ref", "")).removeprefix("#/").partition("/")
    definitions = root.get(table)
    target = definitions.get(name) if isinstance(definitions, Mapping) else None
    return {**target, **own} if isinstance(target, Mapping) else own


def _values(schema: Mapping[str, Any]) -> list[str]:
    items = schema.get("items")
    values = schema.get("enum") or (items.get("enum") if isinstance(items, Mapping) else None)
    union = schema.get("oneOf") or schema.get("anyOf")
    if not values and isinstance(union, list):
        values = [each.get("const") for each in union[:MOST_VALUES] if isinstance(each, Mapping)]
    return [each for each in values[:MOST_VALUES] if isinstance(each, str) and each] if isinstance(values, list) else []


def _description(schema: Mapping[str, Any]) -> str:
    about = schema.get("description")
    return about[:DESCRIPTION_CHARS].strip() if isinstance(about, str) else ""


def _actions(schema: Mapping[str, Any]) -> Iterator[str]:
    """Each value, with the sentence that explains it if there is one."""
    values = _values(schema)
    sentences = [(sentence, set(re.findall(r"[\w-]+", sentence))) for sentence in _sentences(_description(schema))]
    for value in values:
        # "get" also occurs in the explanation of "get_diff", but there it doesn't come first.
        own = (text for text, present in sentences if value in present and _starts_with(text, value))
        yield next(own, " ".join(words(value)))


def _starts_with(sentence: str, value: str) -> bool:
    return bool(re.match(rf"[\W\d]*{re.escape(value)}(?![\w-])\W+\w", sentence))


def _sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := clean(part).strip("-•* "))]


def _late_sentences(description: str) -> Iterator[str]:
    read = 0
    for sentence in _sentences(description[:DESCRIPTION_CHARS]):
        if read and read + len(sentence) > READ_WELL_CHARS and len(sentence.split()) >= FEWEST_WORDS:
            yield sentence
        read += len(sentence)
