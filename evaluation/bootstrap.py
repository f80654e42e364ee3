"""The difference between two systems on the same rows."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

RESAMPLES = 10_000


@dataclass(frozen=True)
class Paired:
    """`low` and `high` bound the difference in the share that is right, at 95%."""

    wins: int
    ties: int
    losses: int
    difference: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.difference:+.1f} ({100 * self.low:+.1f} to {100 * self.high:+.1f})"


def paired(ours: Sequence[bool], theirs: Sequence[bool], groups: Sequence[Hashable] | None = None) -> Paired:
    """Rows of one group, such as those from one template, tend to fail together, so they are resampled together."""
    differences = [int(a) - int(b) for a, b in zip(ours, theirs, strict=True)]
    wins, ties, losses = (differences.count(value) for value in (1, 0, -1))
    members: dict[Hashable, list[int]] = {}
    for group, difference in zip(range(len(ours)) if groups is None else groups, differences, strict=True):
        members.setdefault(group, []).append(difference)
    # A resample matters only by how many groups it has of each sum and size.
    kinds = Counter((sum(each), len(each)) for each in members.values())
    shares = np.array(list(kinds.values())) / len(members)
    sums, sizes = (np.random.default_rng(0).multinomial(len(members), shares, RESAMPLES) @ np.array(list(kinds))).T
    low, high = np.percentile(sums / sizes, [2.5, 97.5]).tolist()
    return Paired(wins, ties, losses, (wins - losses) / len(ours), low, high)
