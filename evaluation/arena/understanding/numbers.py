"""Numbers from 1 to 99, spelt out."""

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
