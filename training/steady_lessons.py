"""Lessons for a CPU. Each tool is in about one lesson, and each text has one wording, so frozen layers read it once."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from data.formats import Row
from data.jobs import family
from data.requests import with_steps_as_rows
from data.servers import Server
from router_mcp.selection.facets import facets_of
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.text import tool_text, words
from training.lessons import CHANGE_OF_TASK, HASTY, Lesson, hasty, vary

# Words that begin with this many equal letters count as the same.
STEM = 4


def varied_once(server: Server, *, with_facets: bool = True) -> Server:
    """What `make_lessons` varies from lesson to lesson, decided by the server's name and each row's text."""
    if server.rows[0].closed:
        return server
    server = with_steps_as_rows(server)
    # Users call a server after its product, not by its key in a registry.
    named = {key: replace(tool, server=server.product or tool.server) for key, tool in server.tools.items()}
    tools = vary(named, random.Random(f"{server.source}/{server.name}"))
    facets = _facets_asked_for(server) if with_facets else defaultdict(list)
    for key, texts in facets.items():
        tools |= {f"{key}#{text}": Tool(tools[key].name, text, server=tools[key].server) for text in texts}
    histories = [row.history for row in server.rows if row.history]
    # A rival's name can only be told from the product's own where the tools still say it.
    says_product = all(set(words(server.product)) & set(words(tool_text(tool))) for tool in tools.values())
    rows = []
    for row in server.rows:
        row = replace(row, also_right=(*row.also_right, *(f"{row.answer}#{text}" for text in facets[row.answer])))
        chance = random.Random(row.request)
        if chance.random() < HASTY:
            row = replace(row, request=hasty(row.request, chance))
        if histories and not row.history and chance.random() < CHANGE_OF_TASK:
            row = replace(row, history=chance.choice(histories))
        if row.subset != "absent" or says_product:
            rows.append(row)
    return replace(server, tools=tools, rows=tuple(rows))


def _facets_asked_for(server: Server) -> dict[str, list[str]]:
    """By tool: for each of its `schema_only` rows, the one further index entry that has most of the row's words."""

    def stems(text: str) -> set[str]:
        return {word[:STEM] for word in words(text) if len(word) > 2}

    facets = dict(zip(server.tools, facets_of(list(server.tools.values())), strict=True))
    asked: dict[str, list[str]] = defaultdict(list)
    for row in server.rows:
        if row.subset == "schema_only" and facets.get(row.answer):
            shared, text = max((len(stems(text) & stems(row.request)), text) for text in facets[row.answer])
            if shared and text not in asked[row.answer]:
                asked[row.answer].append(text)
    return asked


def lessons_by_tool(server: Server, most_rows: int, fewest_tools: int, chance: random.Random) -> Iterator[Lesson]:
    """Every row once. A tool's rows stay together, and so do neighbours in the server's list, which are most alike."""
    if not server.rows:
        return
    by_answer: dict[str, list[Row]] = defaultdict(list)
    for row in server.rows:
        by_answer[row.answer].append(row)
    keys = list(server.tools)
    start = chance.randrange(len(keys))
    count = -(-len(server.rows) // most_rows)
    answered = len(server.rows) - len(by_answer[NONE])
    parts: list[list[Row]] = [by_answer[NONE][place::count] for place in range(count)]
    dealt = 0
    for key in keys[start:] + keys[:start]:
        if rows := by_answer[key]:
            rows = chance.sample(rows, len(rows))
            for first in range(0, len(rows), most_rows):
                parts[dealt * count // answered] += (some := rows[first : first + most_rows])
                dealt += len(some)
    for part in filter(None, parts):
        wanted = dict.fromkeys(key for row in part for key in (row.candidates if row.closed else row.right) or ())
        wanted.pop(NONE, None)
        offered = dict.fromkeys(key for row in part for key in row.candidates or keys)
        # Tools that other lessons have are read already.
        rivals = sorted((key for key in offered if key not in wanted), key=lambda key: not by_answer[key])
        chosen = [*wanted, *rivals[: max(fewest_tools - len(wanted), 0)]]
        if chosen:
            yield Lesson(family(server.job), server.area, {key: server.tools[key] for key in chosen}, part)


def fill_steps(lessons: Sequence[Lesson], rows: int, chance: random.Random) -> list[list[Lesson]]:
    """Steps of at least `rows` rows, in random order, each of lessons with different jobs."""
    waiting, steps = chance.sample(lessons, len(lessons)), []
    while waiting:
        step = [waiting.pop()]
        for place in reversed(range(len(waiting))):
            if sum(len(lesson.rows) for lesson in step) >= rows:
                break
            if all(waiting[place].job != lesson.job for lesson in step):
                step.append(waiting.pop(place))
        steps.append(step)
    return chance.sample(steps, len(steps))
