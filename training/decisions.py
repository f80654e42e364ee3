"""Lessons become decisions: each row gets the shortlist that an encoder would really give it."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch

from data.formats import Row
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.models.interface import Floats
from training.encoder_model import Encoder
from training.lessons import Lesson
from training.packing import Decision

NEIGHBOURS = 12
# Every further block costs as much as a request, so a lesson takes only the strongest rivals from its neighbours.
RIVALS = 6
STRAY_ROWS = 2
ANSWER_REMOVED = 0.08
SHORT_LIST = 0.2
ENCODED_TOGETHER = 2_048


class Shortlister:
    """Everything is encoded at the start, so that worker processes can make decisions without the encoder."""

    def __init__(self, load_encoder: Callable[[], Encoder], lessons: Sequence[Lesson], size: int, seed: int) -> None:
        self._lessons, self._size, self._seed = lessons, size, seed
        lessons = [lesson for lesson in lessons if not lesson.closed]
        if not lessons:
            return
        encoder = load_encoder()
        # A tool or row comes in several variations, of which the fullest stands for all.
        every_tool = (item for lesson in lessons for item in lesson.tools.items())
        tools = dict(sorted(every_tool, key=lambda item: len(item[1].description) + len(item[1].name)))
        rows = {row.id: row for lesson in lessons for row in lesson.rows}
        texts = (encoder.prompt.request(row.request, row.history) for row in rows.values())
        self._tools = dict(zip(tools, _vectors(encoder, map(encoder.prompt.tool, tools.values())), strict=True))
        self._rows = dict(zip(rows, _vectors(encoder, texts), strict=True))

    def decisions(self, index: int) -> list[Decision]:
        """The same for an index whenever it is asked, so that a resumed run sees what a whole one would."""
        chance, lesson = random.Random(f"{self._seed}/{index}"), self._lessons[index]
        if lesson.closed:
            return [self._as_written(row, lesson, chance) for row in lesson.rows]
        # Lessons are in random order, so the ones just before are a random installation.
        nearby = sorted({(index - back) % len(self._lessons) for back in range(1, NEIGHBOURS + 1)})
        neighbours = [other for other in nearby if self._lessons[other].job != lesson.job]
        neighbours = [other for other in neighbours if not self._lessons[other].closed]
        tools: list[tuple[str, Tool]] = [
            item for at in (index, *neighbours) for item in self._lessons[at].tools.items()
        ]
        strays = [row for other in neighbours for row in self._lessons[other].rows if row.answer not in lesson.tools]
        strays = chance.sample(strays, min(STRAY_ROWS, len(strays)))
        rows = [*lesson.rows, *(replace(row, answer=NONE, also_right=()) for row in strays)]

        requests = np.stack([self._rows[row.id] for row in rows])
        offers = np.stack([self._tools[key] for key, _ in tools])
        rankings = np.argsort(-np.einsum("rd,td->rt", requests, offers), axis=1).tolist()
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

    def _as_written(self, row: Row, lesson: Lesson, chance: random.Random) -> Decision:
        """A dataset's row has chosen its tools. Of more than a shortlist, the right ones and random others stay."""
        keys = chance.sample(row.candidates or (), len(row.candidates or ()))
        keys = sorted(keys, key=lambda key: key not in row.right)[: self._size]
        flags = (*(key in row.right for key in keys), NONE in row.right)
        return Decision(row.request, row.history, tuple(lesson.tools[key] for key in keys), flags)


@torch.no_grad()
def _vectors(encoder: Encoder, texts: Iterator[list[int]]) -> Iterator[Floats]:
    while part := list(islice(texts, ENCODED_TOGETHER)):
        yield from encoder(part).whole.cpu().numpy()
