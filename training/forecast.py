"""How long a run will take, told as soon as a few steps have shown this machine's pace."""

import sys
import time

# The first step also loads and allocates, so the pace is taken from the ones after it.
TIMED_STEPS = 4


class Forecast:
    def __init__(self, steps: int) -> None:
        self._steps, self._done, self._started = steps, 0, 0.0

    def step(self) -> None:
        self._done += 1
        if self._done == 1:
            self._started = time.monotonic()
        elif self._done == 1 + TIMED_STEPS and (left := self._steps - self._done) > 0:
            seconds = left * (time.monotonic() - self._started) / TIMED_STEPS
            print(f"Expect {duration(seconds)} for the rest of the run.", file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    if seconds < 90:
        return "about a minute" if seconds > 45 else "less than a minute"
    return f"about {seconds / 60:.0f} minutes" if seconds < 6_000 else f"about {seconds / 3_600:.1f} hours"
