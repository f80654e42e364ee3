"""Validation rows against catalogs of every size that users have, from one tool to thousands."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

from data.formats import Row, Suite
from data.installations import installations
from data.servers import Server
from router_mcp.selection.facets import is_general
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.keywords import KeywordIndex

# The shares of rows that get each kind of catalog. The rest keep their installation.
FEW_TOOLS, ONE_SERVER, LARGE, TWO_COPIES, SERVER_MISSING = 0.15, 0.1, 0.08, 0.02, 0.03
# An application that offers a handful of tools is often asked for something else, and often for something close.
FEW_TOOLS_WITHOUT_ANSWER, FEW_TOOLS_ALIKE = 0.25, 0.5
LARGEST = 5_000
# These say which of their servers do the same job, so installations can be made of them.
SOURCES_WITH_JOBS = ("corpus", "mcp_registries")
# In these, another server's tool may be as right as the labelled one.
LABELLED_WITHIN_A_SERVER = ("mcp_servers",)


def varied_catalogs(servers: Sequence[Server], distractors: Mapping[str, Tool], rows: int, seed: int = 0) -> Suite:
    """At most `rows` rows. Public sources don't say which of their servers are rivals, so keep their candidates."""
    chance = random.Random(seed)
    ours = [server for server in servers if server.source in SOURCES_WITH_JOBS]
    installed = {row.id: row for row in installations(ours, seed).rows}
    tools = {key: tool for server in servers for key, tool in server.tools.items()}
    copies = {
        f"{key}/copy": replace(tools[key], server=f"{tools[key].server}-2") for each in ours for key in each.tools
    }
    extra = tuple(distractors)[: max(LARGEST - sum(len(server.tools) for server in ours), 0)]
    one_for_each_job = {server.job: server for server in ours}
    large = (*(key for server in one_for_each_job.values() for key in server.tools), *extra)

    def few_tools(row: Row, server: Server, offered: Sequence[str]) -> Row:
        wrong = [key for key in chance.choice([server.tools, offered]) if key not in row.right]
        chance.shuffle(wrong)
        if wrong and chance.random() < FEW_TOOLS_ALIKE:
            scores = dict(zip(wrong, KeywordIndex([tools[key] for key in wrong]).scores(row.request), strict=True))
            wrong.sort(key=lambda key: -scores[key])
        if chance.random() < FEW_TOOLS_WITHOUT_ANSWER:
            # A tool that runs anything could stand in for the missing one.
            row, wrong = replace(row, answer=NONE), [key for key in wrong if not is_general(tools[key])]
        chosen = [*([] if row.answer == NONE else [row.answer]), *wrong]
        return replace(row, candidates=tuple(chosen)[: chance.choice([1, 1, 2, 3, 4])])

    def vary(row: Row, server: Server) -> Row:
        if server.source in LABELLED_WITHIN_A_SERVER:
            return replace(row, candidates=row.candidates or tuple(server.tools))
        if row.id not in installed:
            same_source = (key for other in servers if other.source == server.source for key in other.tools)
            return replace(row, candidates=row.candidates or tuple(dict.fromkeys(same_source)))
        row, draw = installed[row.id], chance.random()
        offered = row.candidates or ()
        others = tuple(key for key in offered if key not in server.tools)
        if (draw := draw - FEW_TOOLS) < 0:
            return few_tools(row, server, offered) if others else row
        if (draw := draw - ONE_SERVER) < 0:
            return replace(row, candidates=tuple(server.tools))
        if (draw := draw - LARGE) < 0:
            return replace(row, candidates=large) if one_for_each_job[server.job] is server else row
        if (draw := draw - TWO_COPIES) < 0:
            also_right = (*row.also_right, *(f"{key}/copy" for key in row.right if key != NONE))
            return replace(row, candidates=(*offered, *(f"{key}/copy" for key in server.tools)), also_right=also_right)
        return replace(row, answer=NONE, candidates=others) if draw < SERVER_MISSING and others else row

    pairs = [(row, server) for server in servers for row in server.rows if not row.steps]
    # Most rows come from installations, so that no large public source decides the weights.
    ours_first = [[pair for pair in pairs if (pair[0].id in installed) is kind] for kind in (True, False)]
    picked = chance.sample(ours_first[0], min(len(ours_first[0]), rows * 4 // 5))
    by_source: dict[str, list[tuple[Row, Server]]] = {}
    for pair in ours_first[1]:
        by_source.setdefault(pair[1].source, []).append(pair)
    left = rows - len(picked)
    for place, group in enumerate(sorted(by_source.values(), key=len)):
        picked += (taken := chance.sample(group, min(len(group), left // (len(by_source) - place))))
        left -= len(taken)
    # In the servers' order, so that the blocks of one server are read once.
    varied = [vary(row, server) for row, server in sorted(picked, key=lambda pair: (pair[1].job, pair[0].id))]
    return Suite("validation", {**distractors, **tools, **copies}, tuple(row for row in varied if row.candidates))
