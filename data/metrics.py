"""Predictions, and the figures made from them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from data.formats import Row
from router_mcp.selection.inputs import NONE
from router_mcp.selection.result import Selection, json_length

CALIBRATION_BINS = 10
Z_95 = 1.96
# The answer of a model that named nothing on offer.
INVALID = "(invalid)"


@dataclass(frozen=True)
class Prediction:
    row: Row
    selected: str
    ranking: tuple[str, ...]
    confidence: float | None = None
    # What a generating model wrote.
    text: str = ""
    # The tools that the answer gives whole, so that they can be called; and its length as JSON.
    callable: tuple[str, ...] = ()
    characters: int | None = None
    is_sure: bool = False

    @classmethod
    def of(cls, row: Row, selection: Selection) -> "Prediction":
        ranking = tuple(candidate.name for candidate in selection.candidates)
        answer = selection.to_dict()
        return cls(
            row,
            selection.selected_tool,
            ranking,
            selection.confidence,
            callable=tuple(tool.name for tool in selection.callable_tools()),
            characters=json_length(answer),
            is_sure=selection.status == "selected",
        )

    @property
    def is_right(self) -> bool:
        return self.selected in self.row.right


@dataclass(frozen=True)
class Share:
    hits: int
    rows: int

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        spread = Z_95 * math.sqrt(self.hits * (self.rows - self.hits) / self.rows + Z_95**2 / 4)
        centre, scale = self.hits + Z_95**2 / 2, self.rows + Z_95**2
        return max((centre - spread) / scale, 0), min((centre + spread) / scale, 1)

    def __str__(self) -> str:
        if not self.rows:
            return ""
        low, high = self.interval
        return f"{100 * self.hits / self.rows:.1f} ({100 * low:.0f}-{100 * high:.0f})"


@dataclass(frozen=True)
class Figures:
    """`first`, `selected`, `top5` and `callable` count the rows that have a tool, and `none` the others.

    `needed` counts the steps of tasks, for which one of the right tools is callable. `schemas` and `characters` are
    means for an answer, and `schemas_a_step` for a step of a task.
    """

    first: Share
    selected: Share
    top5: Share
    none: Share
    calibration_error: float | None
    callable: Share = Share(0, 0)
    needed: Share = Share(0, 0)
    schemas: float | None = None
    schemas_a_step: float | None = None
    characters: float | None = None


def share(flags: Sequence[bool]) -> Share:
    return Share(sum(flags), len(flags))


def calibration_error(predictions: Sequence[Prediction]) -> float | None:
    """Expected calibration error, over bins of equal width."""
    gaps: dict[int, float] = defaultdict(float)
    for each in predictions:
        if each.confidence is None:
            return None
        gaps[min(int(each.confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)] += each.is_right - each.confidence
    return sum(map(abs, gaps.values())) / len(predictions)


def figures(predictions: Sequence[Prediction]) -> Figures:
    with_tool = [each for each in predictions if each.row.answer != NONE]

    def in_top(count: int) -> Share:
        return share([any(name in each.row.right for name in each.ranking[:count]) for each in with_tool])

    answers = [each for each in predictions if each.characters is not None]
    tasks = [each for each in answers if each.row.needs]
    needed = share([not set(tools).isdisjoint(each.callable) for each in tasks for tools in each.row.needs])
    return Figures(
        first=in_top(1),
        selected=share([each.is_right for each in with_tool]),
        top5=in_top(5),
        none=share([each.is_right for each in predictions if each.row.answer == NONE]),
        calibration_error=calibration_error(predictions),
        callable=share(
            [not set(each.row.right).isdisjoint(each.callable) for each in answers if each.row.answer != NONE]
        ),
        needed=needed,
        schemas=fmean(len(each.callable) for each in answers) if answers else None,
        schemas_a_step=sum(len(each.callable) for each in tasks) / needed.rows if tasks else None,
        characters=fmean(each.characters or 0 for each in answers) if answers else None,
    )


def kind_of(row: Row) -> str:
    return "with history" if row.history else f"{row.lang}, single turn"


def by_group(predictions: Sequence[Prediction]) -> dict[str, Figures]:
    """For all rows, for each language and kind of turn, and for each subset."""
    groups: dict[str, list[Prediction]] = defaultdict(list)
    for each in predictions:
        for name in ("all", kind_of(each.row), f"subset {each.row.subset}"):
            groups[name].append(each)
    order = sorted(groups, key=lambda name: (name != "all", name.startswith("subset"), name))
    return {name: figures(groups[name]) for name in order}
