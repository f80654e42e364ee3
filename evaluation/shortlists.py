"""Rows for a model that reads every tool it is offered: a large catalog is first cut to a shortlist."""

import random
from dataclasses import replace

import torch

from data.formats import Row, Suite
from training.config import Lora
from training.encoder_model import Encoder
from training.loop import device
from training.packing import Decision

MOST_TOOLS, SHORTLIST = 30, 12
# As downloaded, so that no release of ours is part of the measure.
ENCODER = "sentence-transformers/all-mpnet-base-v2"


@torch.no_grad()
def shortlisted(suite: Suite, base: str = ENCODER) -> Suite:
    """A row whose tool misses its shortlist keeps its answer, and so can only be answered wrongly."""
    large = [row for row in suite.rows if len(suite.offered(row)) > MOST_TOOLS]
    if not large:
        return suite
    encoder, places = Encoder(base, Lora()).to(device()).eval(), {key: at for at, key in enumerate(suite.tools)}
    tools = encoder([encoder.prompt.tool(tool) for tool in suite.tools.values()]).whole
    requests = encoder([encoder.prompt.request(row.request, row.history) for row in large]).whole
    cut: dict[Row, Row] = {}
    for row, scores in zip(large, (requests @ tools.T).tolist(), strict=True):
        best = sorted((-scores[places[key]], key) for key in suite.offered(row))[:SHORTLIST]
        cut[row] = replace(row, candidates=tuple(key for _, key in random.Random(row.id).sample(best, len(best))))
    return replace(suite, rows=tuple(cut.get(row, row) for row in suite.rows))


def decision_of(suite: Suite, row: Row) -> Decision:
    """Tools that share a name go by their ids, so that an answer means one of them."""
    tools = {key: suite.tools[key] for key in suite.offered(row)}
    names = [tool.name for tool in tools.values()]
    shown = (tool if names.count(tool.name) == 1 else replace(tool, name=key) for key, tool in tools.items())
    return Decision(row.request, row.history, tuple(shown), ())
