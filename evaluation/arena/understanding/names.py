"""Made-up names. A model that meets only a few names learns them by heart, and never reads its prompt's lists."""

import random
from itertools import product

from evaluation.arena.wording import ACTIONS

# These say nothing of a tool's role, and any of them may name any tool.
_NAME_PARTS = """
    acquire agent align amber anchor arrange assign attach audit balance basket begin bind bridge broker build
    bundle cancel capture channel choose claim clear collect command commit compute connect control convey count
    cover create cycle deliver detail direct dispatch display draw drive drop emit engage enter entry establish event
    execute expand fetch field figure filter flag flow focus form forward gather gauge grant guard guide handle harbour
    index inform initiate insert invoke issue item join keep launch layer learn leave level lift link load locate lock
    manage map mark measure merge message mode modify motion move name notice notify number observe obtain offer open
    operate order organise output panel perform pick place plan point post prepare present press probe process
    produce provide pull push reach record refresh register relay release render report reserve resolve retrieve
    review route run sample save search secure select send sense serve settle shape shift signal sketch solve
    source stage start steer store stream submit summon supply survey switch sync system take target tell ticket timber
    toggle touch trace transfer transmit trigger turn unit update value velvet visit watch zone
"""
# Few enough that a task's names often begin alike, as a real server's do.
_PARTS_A_TASK = 20
_SYLLABLES = ["".join(letters) for letters in product("bdlmnprstvz", "aeiou")]
_CHINESE_SYLLABLES = "安白春丹枫光禾江金兰林明宁青秋山石松天溪星雪阳玉云竹"
# Without digits, so that an id is never taken for a value.
_IDS = ["".join(letters) for letters in product("bcdfghjklmnpqrstvwxz", repeat=2)]
random.Random("ids").shuffle(_IDS)
DEVICE_IDS = {"train": _IDS[:300], "dev": _IDS[300:350], "test": _IDS[350:]}


def made_up_word(chance: random.Random, lang: str = "en") -> str:
    return "".join(chance.sample(_CHINESE_SYLLABLES if lang == "zh" else _SYLLABLES, 2))


def made_up_tool_names(chance: random.Random) -> tuple[str, ...]:
    parts = [*chance.sample(_NAME_PARTS.split(), _PARTS_A_TASK), made_up_word(chance), made_up_word(chance)]
    names: set[str] = set()
    while len(names) < len(ACTIONS):
        names.add("_".join(chance.sample(parts, chance.choice((1, 1, 2, 2, 3)))))
    return tuple(chance.sample(sorted(names), len(names)))
