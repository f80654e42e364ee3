"""Lessons become decisions: each row gets the shortlist that an encoder would really give it."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import torch

from router_mcp.selection.inputs import NONE, Tool
from training.encoder_model import Encoded, Encoder, join, similarities
from training.lessons import Lesson
from training.packing import Decision

NEIGHBOURS = 6
# Every further block costs as much as a request, so a lesson takes only the strongest rivals from its neighbours.
RIVALS = 3
STRAY_ROWS = 2
ANSWER_REMOVED = 0.07
SHORT_LIST = 0.2


class Shortlister:
    def __init__(self, encoder: Encoder, lessons: Sequence[Lesson], size: int, seed: int) -> None:
        self._encoder, self._lessons, self._size, self._seed = encoder, lessons, size, seed
        self._encoded: dict[int, Encoded] = {}

    def _tools(self, index: int) -> Encoded:
        if index not in self._encoded:
            tools = self._lessons[index].tools.values()
            self._encoded[index] = self._encoder([self._encoder.prompt.tool(tool) for tool in tools])
        return self._encoded[index]

    @torch.no_grad()
    def decisions(self, index: int) -> list[Decision]:
        """The same for an index whenever it is asked, so that a resumed run sees what a whole one would."""
        chance, lesson = random.Random(f"{self._seed}/{index}"), self._lessons[index]
        # Lessons are in random order, so the ones just before are a random installation, and already encoded.
        nearby = sorted({(index - back) % len(self._lessons) for back in range(1, NEIGHBOURS + 1)})
        neighbours = [other for other in nearby if self._lessons[other].job != lesson.job]
        tools: list[tuple[str, Tool]] = [
            item for at in (index, *neighbours) for item in self._lessons[at].tools.items()
        ]
        strays = [row for other in neighbours for row in self._lessons[other].rows if row.answer not in lesson.tools]
        strays = chance.sample(strays, min(STRAY_ROWS, len(strays)))
        rows = [*lesson.rows, *(replace(row, answer=NONE, also_right=()) for row in strays)]

        requests = self._encoder([self._encoder.prompt.request(row.request, row.history) for row in rows])
        encoded = join([self._tools(at) for at in (index, *neighbours)])
        rankings = torch.add(*similarities(requests, encoded)).argsort(dim=1, descending=True).tolist()
        own = len(lesson.tools)
        votes = Counter(at for ranking in rankings[: len(lesson.rows)] for at in ranking[:3] if at >= own)
        rivals = {at for at, _ in votes.most_common(RIVALS) if tools[at][0] not in lesson.tools}

        decisions = []
        for place, (row, ranking) in enumerate(zip(rows, rankings, strict=True)):
            # A stray row's own server is among the rivals, and must not be offered.
            offered = [at for at in ranking if at < own or (at in rivals and place < len(lesson.rows))]
            right = [at for at in offered if tools[at][0] in row.right]
            wrong = [at for at in offered if at not in right]
            if wrong and chance.random() < ANSWER_REMOVED:
                right = []
            size = self._size
            if chance.random() < SHORT_LIST:
                # In a small catalog the closest siblings are often not there.
                size, wrong = chance.randint(1, size), [at for at in wrong if chance.random() < 0.5] or wrong
            if shortlist := (right + wrong)[:size]:
                flags = (*(at in right for at in shortlist), not right)
                decisions.append(Decision(row.request, row.history, tuple(tools[at][1] for at in shortlist), flags))
        return decisions
