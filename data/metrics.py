"""Predictions, and the figures made from them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from data.formats import Row
from router_mcp.selection.inputs import NONE
from router_mcp.selection.result import Selection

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

    @classmethod
    def of(cls, row: Row, selection: Selection) -> "Prediction":
        ranking = tuple(candidate.name for candidate in selection.candidates)
        return cls(row, selection.selected_tool, ranking, selection.confidence)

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
    """`first`, `selected` and `top5` count the rows that have a tool, and `none` the others."""

    first: Share
    selected: Share
    top5: Share
    none: Share
    calibration_error: float | None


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

    return Figures(
        first=in_top(1),
        selected=share([each.is_right for each in with_tool]),
        top5=in_top(5),
        none=share([each.is_right for each in predictions if each.row.answer == NONE]),
        calibration_error=calibration_error(predictions),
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
