"""What the small model is really asked: the rows of which the encoder is unsure, with the shortlists that they get."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import torch
from torch.nn.functional import pad

from data.formats import Row
from router_mcp.selection.calibration import is_sure_alone, shortlist_of
from router_mcp.selection.inputs import NONE, Tool
from training.encoder import NONE_SIMILARITY, SCALE
from training.encoder_model import Encoded, Encoder, join, similarities
from training.lessons import Lesson
from training.packing import Decision

# An installation is a lesson's own tools and those of so many other lessons.
NEIGHBOURS = 16
# Every further block costs as much as a request, so a lesson takes only the strongest rivals from its neighbours.
RIVALS = 3
STRAY_ROWS = 2
# Shares of the rows: asked again without their tool; asked among a handful; and kept though the encoder is sure.
ANSWER_REMOVED, FEW_TOOLS, SURE_ROWS = 0.06, 0.12, 0.08


class Doubts:
    """The encoder should not have been trained on the lessons, or it would be sure of them all."""

    def __init__(self, encoder: Encoder, lessons: Sequence[Lesson], general: Collection[str], seed: int) -> None:
        self._encoder, self._lessons, self._general, self._seed = encoder, lessons, general, seed
        self._vectors: dict[int, Encoded] = {}
        self._decisions: dict[int, list[Decision]] = {}

    def decisions(self, index: int) -> list[Decision]:
        if index not in self._decisions:
            self._decisions[index] = self._decide(index)
        return self._decisions[index]

    def _tool_vectors(self, index: int) -> Encoded:
        if index not in self._vectors:
            tools = self._lessons[index].tools.values()
            self._vectors[index] = self._encoder([self._encoder.prompt.tool(tool) for tool in tools])
        return self._vectors[index]

    @torch.no_grad()
    def _decide(self, index: int) -> list[Decision]:
        chance, lesson = random.Random(f"{self._seed}/{index}"), self._lessons[index]
        # Lessons are in random order, so the ones just before are a random installation.
        nearby = sorted({(index - back) % len(self._lessons) for back in range(1, NEIGHBOURS + 1)})
        neighbours = [other for other in nearby if self._lessons[other].job != lesson.job]
        tools = [item for at in (index, *neighbours) for item in self._lessons[at].tools.items()]
        foreign = [row for other in neighbours for row in self._lessons[other].rows]
        strays = chance.sample(foreign, min(STRAY_ROWS, len(foreign)))
        rows = [*lesson.rows, *(replace(row, answer=NONE, also_right=()) for row in strays)]

        requests = self._encoder([self._encoder.prompt.request(row.request, row.history) for row in rows])
        offers = join([self._tool_vectors(at) for at in (index, *neighbours)])
        logits = SCALE * pad(torch.add(*similarities(requests, offers)) / 2, (0, 1), value=NONE_SIMILARITY).cpu()
        own, rankings = len(lesson.tools), logits[:, :-1].argsort(descending=True).tolist()
        votes = Counter(at for ranking in rankings[: len(lesson.rows)] for at in ranking[:2] if at >= own)
        rivals = {at for at, _ in votes.most_common(RIVALS)}

        asked = []
        for place, (row, ranking) in enumerate(zip(rows, rankings, strict=True)):
            # Only a row that has its tool is known to be no job for another server.
            offered = [at for at in ranking if at < own or (at in rivals and row.answer != NONE)]
            offered = self._varied(row, offered, tools, chance, is_stray=place >= len(lesson.rows))
            if offered:
                asked.append(_decision(row, [tools[at] for at in offered], logits[place, [*offered, -1]]))
        kept = [each for each, is_sure in asked if not is_sure or chance.random() < SURE_ROWS]
        return kept or [each for each, _ in asked[:1]]

    def _varied(
        self, row: Row, offered: list[int], tools: list[tuple[str, Tool]], chance: random.Random, *, is_stray: bool
    ) -> list[int]:
        right = [at for at in offered if tools[at][0] in row.right]
        wrong = [at for at in offered if at not in right]
        if is_stray or (right and wrong and chance.random() < ANSWER_REMOVED):
            # A tool that runs anything could stand in for the missing one, and then `none` would be wrong.
            right, wrong = [], [at for at in wrong if tools[at][0] not in self._general]
        if chance.random() < FEW_TOOLS:
            wrong = chance.sample(wrong, min(len(wrong), chance.randint(1, 3) - bool(right)))
        return [at for at in offered if at in right or at in wrong]


def _decision(row: Row, offered: list[tuple[str, Tool]], logits: torch.Tensor) -> tuple[Decision, bool]:
    """With whether the encoder is so sure that serving would not ask."""
    *chances, none = logits.softmax(dim=0).tolist()
    shortlist = offered[: shortlist_of(chances)]
    right = [item for item in offered if item[0] in row.right]
    if right and right[0] not in shortlist:
        shortlist[-1] = right[0]
    flags = (*(key in row.right for key, _ in shortlist), not right)
    # Few rows lean on their history, and without them the model would learn to ignore it.
    is_sure = is_sure_alone(chances[0], none, len(offered)) and row.subset != "follow_up"
    return Decision(row.request, row.history, tuple(tool for _, tool in shortlist), flags), is_sure
