"""The difference between two systems on the same rows."""

from collections.abc import Sequence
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


def paired(ours: Sequence[bool], theirs: Sequence[bool]) -> Paired:
    differences = [int(a) - int(b) for a, b in zip(ours, theirs, strict=True)]
    wins, ties, losses = counts = [differences.count(value) for value in (1, 0, -1)]
    # A resample of rows matters only by how many it has of each kind.
    drawn = np.random.default_rng(0).multinomial(len(ours), np.array(counts) / len(ours), RESAMPLES)
    low, high = np.percentile((drawn[:, 0] - drawn[:, 2]) / len(ours), [2.5, 97.5]).tolist()
    return Paired(wins, ties, losses, (wins - losses) / len(ours), low, high)
