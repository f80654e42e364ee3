"""What the user of one task says."""

import random
from dataclasses import dataclass

from evaluation.arena.understanding.numbers import spelt
from evaluation.arena.understanding.phrases import PHRASES


@dataclass(frozen=True)
class Speaker:
    """`device`, `twin` and `source` are the user's words for them. `current` is the device's value at the start."""

    chance: random.Random
    split: str
    lang: str
    demand: str
    device: str
    twin: str
    source: str
    value: int
    wrong_value: int
    current: int

    def instruction(self, kind: str) -> str:
        first_named = self.twin if self.demand == "corrected_device" else self.device
        if kind in ("which_value", "withdrawn"):
            words = self._say("vague", d=first_named)
        elif kind == "binding":
            words = self._say("copy", d=first_named, s=self.source)
        else:
            words = self._with_value("order", first_named)
        if kind == "look_only":
            return self._say("look", d=self.device, v=self._number(self.value), order=words)
        if self.demand == "corrected_device":
            return self._joined(words, self._say("other_device", d=self.device, t=self.twin))
        return self._say("spare", t=self.twin, order=words) if self.demand == "negation" else words

    def answer_about_value(self, kind: str) -> str:
        if kind == "withdrawn":
            return self._say("withdrawal", v=self._number(self.value))
        return self._with_value("answer", self.device)

    def answer_about_device(self, whole_name: str) -> str:
        return self._say("answer", x=whole_name)

    def change(self, old: int, new: int) -> str:
        return self._say("change", o=self._number(old), v=self._number(new))

    def _with_value(self, use: str, device: str) -> str:
        if self.demand == "relative":
            step = self.value - self.current
            return self._say("up" if step > 0 else "down", d=device, n=str(abs(step)))
        corrects = self.demand == "corrected_value"
        number = self._number(self.wrong_value if corrects else self.value)
        words = self._say(use, d=device, v=number, x=number)
        return self._joined(words, self.change(self.wrong_value, self.value)) if corrects else words

    def _number(self, number: int) -> str:
        return spelt(number, self.lang) if self.demand == "spelt" else str(number)

    def _joined(self, *sentences: str) -> str:
        return ("" if self.lang == "zh" else " ").join(sentences)

    def _say(self, use: str, **words: str) -> str:
        return self.chance.choice(PHRASES[self.split][use])[self.lang == "zh"].format(**words)
