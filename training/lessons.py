"""Lessons: some rows of one server with the tools that they choose among, so that many rows share each tool's cost."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from data.formats import Row
from data.requests import with_steps_as_rows
from data.servers import Server
from router_mcp.selection.inputs import NONE, Tool

# Shares of lessons or rows, each for something that users' tools and requests do and the data seldom does.
OPAQUE_NAMES = 0.1
NO_DESCRIPTIONS = 0.04
FIRST_SENTENCES = 0.08
NO_SERVER = 0.25
NO_PARAMETERS = 0.3
CHANGE_OF_TASK = 0.07
HASTY = 0.12

FEW_ROWS = 20


@dataclass(frozen=True)
class Lesson:
    job: str
    area: str
    tools: dict[str, Tool]
    rows: list[Row]

    @property
    def closed(self) -> bool:
        return self.rows[0].closed


def make_lessons(servers: Sequence[Server], most_rows: int, most_tools: int, chance: random.Random) -> list[Lesson]:
    """One pass over every row, in random order."""
    histories = [row.history for server in servers for row in server.rows if row.history]
    lessons = []
    for server in _bundled([with_steps_as_rows(server) for server in servers], chance):
        if server.rows[0].closed:
            lessons += _as_written(server, most_rows, chance)
            continue
        own_histories = [row.history for row in server.rows if row.history] or histories
        rows = chance.sample(server.rows, len(server.rows))
        for place, row in enumerate(rows):
            if chance.random() < HASTY:
                row = rows[place] = replace(row, request=hasty(row.request, chance))
            if histories and not row.history and chance.random() < CHANGE_OF_TASK:
                rows[place] = replace(row, history=chance.choice(chance.choice([histories, own_histories])))
        count = -(-len(rows) // most_rows)
        for part in (rows[start::count] for start in range(count)):
            answers = dict.fromkeys(key for row in part for key in row.right if key != NONE)
            rivals = [key for key in _offered(server, part, chance) if key not in answers]
            keys = [*answers, *rivals[: max(most_tools - len(answers), 2)]]
            tools = vary({key: server.tools[key] for key in keys}, chance)
            lessons.append(Lesson(server.job, server.area, tools, part))
    chance.shuffle(lessons)
    return lessons


def _bundled(servers: Sequence[Server], chance: random.Random) -> list[Server]:
    """Join the servers that have few rows, since a training step on two rows costs almost as much as one on forty."""
    small = [server for server in servers if len(server.rows) < FEW_ROWS and not server.rows[0].closed]
    bundles: list[Server] = []
    for server in chance.sample(small, len(small)):
        if bundles and len(bundles[-1].rows) + len(server.rows) <= 2 * FEW_ROWS:
            last = bundles.pop()
            server = replace(last, tools={**last.tools, **server.tools}, rows=last.rows + server.rows)
        bundles.append(server)
    return [server for server in servers if len(server.rows) >= FEW_ROWS or server.rows[0].closed] + bundles


def _as_written(server: Server, most_rows: int, chance: random.Random) -> list[Lesson]:
    """A dataset's rows keep their own words and their own tools."""
    rows, count = chance.sample(server.rows, len(server.rows)), -(-len(server.rows) // most_rows)
    parts = (rows[start::count] for start in range(count))
    return [
        Lesson(server.job, server.area, {key: server.tools[key] for row in part for key in row.candidates or ()}, part)
        for part in parts
    ]


def _offered(server: Server, rows: list[Row], chance: random.Random) -> list[str]:
    keys = list(dict.fromkeys(key for row in rows for key in row.candidates or server.tools))
    return chance.sample(keys, len(keys))


def hasty(request: str, chance: random.Random) -> str:
    """As typed in a hurry: in lower case, with no final stop, and perhaps a letter missing from a long word."""
    request = request.lower().rstrip(".?!") or request
    if (long := list(re.finditer(r"[a-z]{6,}", request))) and chance.random() < 0.4:
        word = chance.choice(long)
        at = chance.randrange(word.start() + 1, word.end())
        return request[:at] + request[at + 1 :]
    return request


def vary(tools: dict[str, Tool], chance: random.Random) -> dict[str, Tool]:
    opaque, no_server, no_parameters = (chance.random() < share for share in (OPAQUE_NAMES, NO_SERVER, NO_PARAMETERS))
    draw = 1.0 if opaque else chance.random()

    def described(text: str) -> str:
        if draw < NO_DESCRIPTIONS:
            return ""
        return re.split(r"(?<=\.)\s|\n", text)[0] if draw < NO_DESCRIPTIONS + FIRST_SENTENCES else text

    return {
        key: Tool(
            f"tool_{chance.getrandbits(24):06x}" if opaque and tool.description else tool.name,
            described(tool.description),
            server="" if no_server else tool.server,
            input_schema=None if no_parameters else tool.input_schema,
        )
        for key, tool in tools.items()
    }


def group_lessons(lessons: Sequence[Lesson], size: int) -> list[list[Lesson]]:
    """Groups of lessons with different jobs. The second is from the first one's area, where rivals are closest."""
    waiting, groups = list(lessons), []
    while waiting:
        group = [waiting.pop()]
        while len(group) < size:
            jobs = {lesson.job for lesson in group}
            fitting = [place for place, lesson in enumerate(waiting) if lesson.job not in jobs]
            if not fitting:
                break
            near = [place for place in fitting if len(group) == 1 and waiting[place].area == group[0].area]
            group.append(waiting.pop((near or fitting)[-1]))
        groups.append(group)
    return groups
