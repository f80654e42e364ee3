"""Made-up words and ids. A model that meets only a few labels learns them by heart, and never reads the list."""

import random
from itertools import product

_SYLLABLES = ["".join(letters) for letters in product("bdlmnprstvz", "aeiou")]
_CHINESE_SYLLABLES = "安白春丹枫光禾江金兰林明宁青秋山石松天溪星雪阳玉云竹"
# Without digits, so that an id is never taken for a value.
_IDS = ["".join(letters) for letters in product("bcdfghjklmnpqrstvwxz", repeat=2)]
random.Random("ids").shuffle(_IDS)
DEVICE_IDS = {"train": _IDS[:300], "dev": _IDS[300:350], "test": _IDS[350:]}


def made_up_word(chance: random.Random, lang: str = "en") -> str:
    return "".join(chance.sample(_CHINESE_SYLLABLES if lang == "zh" else _SYLLABLES, 2))
