"""Whether the user's words are known to mean just what they literally say.

No list of words such as "not" or "instead" is ever complete. So the phrases that are safe are listed, and any other is
left to a model.
"""

import re
from collections.abc import Collection, Iterable, Sequence

from evaluation.arena.wording import WORDINGS, Pair


def _patterns(phrases: Iterable[Pair]) -> list[re.Pattern[str]]:
    """Each group stands where a device or a number does."""
    texts = (text.casefold() for pair in phrases for text in pair)
    return [re.compile("(.+?)".join(map(re.escape, re.split(r"\{\w?\}", text)))) for text in texts]


_ORDERS = _patterns(p for each in WORDINGS.values() for p in (*each.orders, *each.orders_without_value, *each.copies))
_REPLIES = _patterns(p for each in WORDINGS.values() for p in (*each.answers, *each.changes))


def is_plain(said: Sequence[str], labels: Collection[str]) -> bool:
    """`said` is the instruction, and then the user's replies."""

    def is_number_or_device(words: str) -> bool:
        # The end of a label is the device without its place.
        return words.isdecimal() or any(label.casefold().endswith(words) for label in labels)

    def fits(text: str, patterns: list[re.Pattern[str]]) -> bool:
        matches = (pattern.fullmatch(text.casefold()) for pattern in patterns)
        return any(match and all(map(is_number_or_device, match.groups())) for match in matches)

    return fits(said[0], _ORDERS) and all(fits(reply, _REPLIES) for reply in said[1:])
