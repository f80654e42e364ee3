"""What one model got right, and how two compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from statistics import NormalDist
from typing import Any

from router_mcp.scoring.labelled import Labelled
from router_mcp.selection.inputs import NONE
from router_mcp.selection.result import Selection

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Share:
    right: int
    of: int

    @property
    def fraction(self) -> float | None:
        return self.right / self.of if self.of else None

    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        centre = self.right + _Z**2 / 2
        spread = _Z * (self.right * (self.of - self.right) / self.of + _Z**2 / 4) ** 0.5
        return max(centre - spread, 0) / (self.of + _Z**2), (centre + spread) / (self.of + _Z**2)


@dataclass(frozen=True)
class Attempt:
    row: Labelled
    selection: Selection

    @property
    def is_right(self) -> bool:
        return self.selection.selected_tool in self.row.right

    @property
    def is_callable(self) -> bool:
        return any(tool.name in self.row.right for tool in self.selection.callable_tools())

    def to_dict(self) -> dict[str, Any]:
        return {
            "line" if isinstance(self.row.place, int) else "correction": self.row.place,
            "user_request": self.row.request,
            "answer": self.row.answer,
            "selected_tool": self.selection.selected_tool,
            "status": self.selection.status,
            "confidence": round(self.selection.confidence, 3),
            "callable": self.is_callable,
        }


@dataclass(frozen=True)
class Scores:
    model: str
    attempts: Sequence[Attempt]

    @property
    def misses(self) -> list[Attempt]:
        return [each for each in self.attempts if not each.is_right]

    def shares(self) -> dict[str, Share]:
        with_a_tool = [each for each in self.attempts if each.row.answer != NONE]
        without = [each for each in self.attempts if each.row.answer == NONE]
        return {
            "selected": Share(sum(each.is_right for each in with_a_tool), len(with_a_tool)),
            "callable": Share(sum(each.is_callable for each in with_a_tool), len(with_a_tool)),
            "none": Share(sum(each.is_right for each in without), len(without)),
        }

    def to_dict(self) -> dict[str, Any]:
        shares = self.shares()
        return {
            "model": self.model,
            "requests": len(self.attempts),
            **{name: share.fraction for name, share in shares.items()},
            "counts": {name: {"right": share.right, "of": share.of} for name, share in shares.items()},
            "misses": [each.to_dict() for each in self.misses],
        }


@dataclass(frozen=True)
class Comparison:
    first: Scores
    second: Scores

    @property
    def mended(self) -> list[Attempt]:
        """The first model's misses that the second gets right."""
        return _misses_alone(self.first, self.second)

    @property
    def broken(self) -> list[Attempt]:
        return _misses_alone(self.second, self.first)

    def p_value(self) -> float:
        """The chance of so uneven a split between two models that are equally good: McNemar's exact test."""
        fewer, more = sorted((len(self.mended), len(self.broken)))
        return min(2 * sum(comb(fewer + more, each) for each in range(fewer + 1)) / 2 ** (fewer + more), 1.0)

    def to_dict(self) -> dict[str, Any]:
        changes = {"mended": len(self.mended), "broken": len(self.broken), "p_value": self.p_value()}
        return {**self.first.to_dict(), "compared": {**self.second.to_dict(), **changes}}


def _misses_alone(own: Scores, other: Scores) -> list[Attempt]:
    pairs = zip(own.attempts, other.attempts, strict=True)
    return [mine for mine, theirs in pairs if theirs.is_right and not mine.is_right]
