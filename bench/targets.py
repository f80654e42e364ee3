"""A measured figure beside the most that it may be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evaluation.tables import markdown


@dataclass(frozen=True)
class Target:
    """With a `peer`, the limit is on the ratio to it."""

    what: str
    ours: float
    peer: float | None
    most: float

    @property
    def value(self) -> float:
        return self.ours / self.peer if self.peer else self.ours

    @property
    def met(self) -> bool:
        return self.value <= self.most


def percentile_95(values: Sequence[float]) -> float:
    return sorted(values)[math.ceil(0.95 * len(values)) - 1]


def targets_table(targets: Sequence[Target]) -> str:
    lines: list[list[object]] = [["measure", "router-mcp", "peer", "ratio", "target", "met"]]
    for each in targets:
        against = [f"{each.peer:.4g}", f"{each.value:.3f}"] if each.peer else ["", ""]
        lines.append([each.what, f"{each.ours:.4g}", *against, f"≤ {each.most:g}", "yes" if each.met else "no"])
    return markdown(lines)
