"""Numbers from 1 to 99, spelt out."""

import re
from functools import cache

_SMALL = (
    "zero one two three four five six seven eight nine "
    "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "zero ten twenty thirty forty fifty sixty seventy eighty ninety"
_CHINESE_DIGITS = "零一二三四五六七八九"


def spelt(number: int, lang: str) -> str:
    if not 1 <= number <= 99:
        raise ValueError(f"only 1 to 99 can be spelt, not {number}")
    tens, ones = divmod(number, 10)
    if lang == "zh":
        return _CHINESE_DIGITS[tens] * (tens > 1) + "十" * (tens > 0) + _CHINESE_DIGITS[ones] * (ones > 0)
    small = _SMALL.split()
    if number < len(small):
        return small[number]
    return _TENS.split()[tens] + (f"-{small[ones]}" if ones else "")


@cache
def _spellings() -> dict[str, int]:
    """The longest first, so that "seventy-four" is not read as two numbers."""
    spellings = {spelt(number, lang): number for number in range(10, 100) for lang in ("en", "zh")}
    return dict(sorted(spellings.items(), key=lambda pair: -len(pair[0])))


def numbers_in(text: str) -> list[int]:
    """Those in digits, and those that `spelt` writes."""
    words = "|".join(_spellings())
    found = re.findall(rf"\d+|(?<![a-z])(?:{words})(?![a-z])", text.casefold())
    return [_spellings().get(each) or int(each) for each in found]
