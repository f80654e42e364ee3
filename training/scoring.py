"""What a model's encoders alone make of a suite's rows, without keywords, the small model or a calibration."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

import torch

from data.formats import Row, Suite
from router_mcp.release.manifest import PartName
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.language import detect
from training.encoder_model import Encoded, Encoder, join, similarities
from training.loop import device
from training.starting_points import read_starting_point

SCORED_TOGETHER = 64
# Only so many tools, by their whole texts, are compared token by token.
NEAREST = 12
# As in configs/continued, so that the states of those runs can be used.
FROZEN_SHARE = 2 / 3

# The encoder for a language.
Readers = Callable[[str], Encoder]


@dataclass(frozen=True)
class Ranking:
    row: Row
    # The nearest of the offered tools with their similarities, best first.
    nearest: dict[str, float]

    @property
    def best(self) -> str:
        return next(iter(self.nearest))

    @property
    def similarity(self) -> float:
        return self.nearest[self.best]

    def answer(self, threshold: float) -> str:
        return self.best if self.similarity > threshold else NONE


def add_states_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--states", type=Path, default=Path("runs/states"), metavar="DIR", help="where lower layers' states are kept"
    )


def readers_of(release: Path, states: Path) -> Readers:
    """Each encoder is loaded on first need. Its lowest layers are computed in 8 bits, and remembered in `states`."""

    @cache
    def load(part: PartName) -> Encoder:
        model = Encoder.starting_from(read_starting_point(release, part)).to(device()).eval()
        model.freeze(int(model.body.config.num_hidden_layers * FROZEN_SHARE), states)
        return model

    return lambda language: load("encoder" if language == "en" else "multilingual")


def _read(readers: Readers, texts: Sequence[Tool | Row]) -> Encoded:
    languages = [detect(text.description) if isinstance(text, Tool) else text.lang for text in texts]
    order = sorted(range(len(texts)), key=lambda place: languages[place] == "en")
    parts = []
    for _, places in groupby(order, lambda place: languages[place] == "en"):
        first, *_ = some = list(places)
        model = readers(languages[first])
        prompt, own = model.prompt, (texts[place] for place in some)
        parts.append(
            model([prompt.tool(t) if isinstance(t, Tool) else prompt.request(t.request, t.history) for t in own])
        )
    return join(parts)[torch.tensor(order).argsort()]


@torch.no_grad()
def rankings(readers: Readers, suite: Suite) -> Iterator[Ranking]:
    keys = list(dict.fromkeys(key for offered in set(map(suite.offered, suite.rows)) for key in offered))
    places, tools = {key: place for place, key in enumerate(keys)}, _read(readers, [suite.tools[key] for key in keys])
    for start in range(0, len(suite.rows), SCORED_TOGETHER):
        rows = suite.rows[start : start + SCORED_TOGETHER]
        requests = _read(readers, rows)
        for at, row in enumerate(rows):
            offered = torch.tensor([places[key] for key in suite.offered(row)], device=tools.whole.device)
            near = offered[(tools.whole[offered] @ requests.whole[at]).argsort(descending=True)[:NEAREST]]
            values, order = (torch.add(*similarities(requests[[at]], tools[near]))[0] / 2).sort(descending=True)
            yield Ranking(row, dict(zip((keys[place] for place in near[order].tolist()), values.tolist(), strict=True)))
