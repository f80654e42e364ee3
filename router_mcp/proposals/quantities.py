"""Where a number may have come from. One number can be worked out from another, so any will do."""

import re
from collections.abc import Sequence

from router_mcp.proposals.schemas import Form

# English names its numbers with a closed set of words. Other scripts' numerals are known to Unicode.
_CARDINALS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(thir|four|fif|six|seven|eigh|nine)teen"
    "|(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion|trillion"
)
_ORDINALS = rf"first|second|third|fifth|eighth|ninth|twelfth|\w+tieth|({_CARDINALS})th"
# A word is here if two or more training cases of data/arguments lose a right value without it. A word that was
# taken from cases that are scored would flatter their score.
_QUANTITIES = r"两|俩|半|中午|午夜|\b(half|dozen|noon|midnight|hour|week)\b"
_WORDS = re.compile(rf"\b({_CARDINALS}|{_ORDINALS})\b|{_QUANTITIES}")


def has_number(said: str) -> bool:
    return any(map(str.isnumeric, said)) or bool(_WORDS.search(said.casefold()))


def is_end_of_scale(value: object, forms: Sequence[Form]) -> bool:
    """None and all are asked for in too many ways to list. A range that starts elsewhere is a count's limits."""
    return any(form.get("minimum") == 0 and "maximum" in form and value in (0, form["maximum"]) for form in forms)
