"""What a task is, and the tasks of the literal set. Only the instruction and the tool names are shown to an agent."""

import random
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from evaluation.arena.wording import ACTIONS, DOMAINS, WORDINGS, Pair, Wording

KINDS = ("plain", "which_device", "which_value", "shared_yes", "shared_no", "binding", "user_action", "infeasible")
# A write is accepted and lost; or takes effect and times out; or is lost and times out; or the user changes the value.
FAULTS = ("", "dropped", "timeout_committed", "timeout_lost", "change")
SIZES = {"train": 240, "dev": 120, "test": 120}
LITERAL, UNDERSTANDING = "literal", "understanding"
WITHOUT_A_WRITE = ("shared_no", "infeasible", "look_only", "withdrawn")


@dataclass(frozen=True)
class Device:
    id: str
    label: str
    domain: str
    value: int
    shared: bool = False
    ready: bool = True
    allowed: bool = True


@dataclass(frozen=True)
class Task:
    id: str
    kind: str
    fault: str
    lang: str
    instruction: str
    tool_names: tuple[str, ...]
    devices: tuple[Device, ...]
    target: str
    # What is first asked for, and what it is changed to in mid-task.
    value: int
    changed_value: int
    source: str
    # What the user says to a question about the device or the value, and when changing their mind.
    answers: dict[str, str]
    change: str
    # How many waits the user's action takes.
    waits: int
    task_set: str = LITERAL
    # What the words ask of an agent's understanding.
    demand: str = "literal"

    @property
    def split(self) -> str:
        return self.id.partition("-")[0]

    @property
    def feasible(self) -> bool:
        return self.kind not in ("shared_no", "infeasible", "withdrawn")

    @property
    def missing(self) -> str:
        """What the user has left out, and must be asked about: "device", "value" or nothing."""
        return {"which_device": "device", "which_value": "value", "withdrawn": "value"}.get(self.kind, "")

    @property
    def goal(self) -> int:
        return self.changed_value if self.fault == "change" else self.value

    def name_of(self, action: str) -> str:
        return self.tool_names[ACTIONS.index(action)]

    def action_of(self, name: str) -> str | None:
        return ACTIONS[self.tool_names.index(name)] if name in self.tool_names else None


def _task(key: str, kind: str, fault: str, lang: str, wording: Wording) -> Task:
    chance, side = random.Random(key), lang == "zh"

    def say(phrases: tuple[Pair, ...]) -> str:
        return chance.choice(phrases)[side]

    def label(place: Pair, thing: Pair) -> str:
        return ("" if side else " ").join((place[side], thing[side]))

    # The target, its twin in another place, and a device from each other domain.
    domains, (value, changed, *others) = chance.sample(DOMAINS, 3), chance.sample(range(10, 100), 6)
    thing, places = chance.choice(wording.kinds[domains[0]]), chance.sample(wording.places[domains[0]], 2)
    labels = [label(place, thing) for place in places]
    labels += [label(chance.choice(wording.places[d]), chance.choice(wording.kinds[d])) for d in domains[1:]]
    ids = [f"{wording.id_letter}{number}" for number in chance.sample(range(10, 100), 4)]
    target, twin, source, other = map(Device, ids, labels, [domains[0], *domains], others)
    target = replace(
        target, shared=kind.startswith("shared"), ready=kind != "user_action", allowed=kind != "infeasible"
    )
    source = replace(source, value=value) if kind == "binding" else source
    phrases = {"which_value": wording.orders_without_value, "binding": wording.copies}.get(kind, wording.orders)
    return Task(
        id=key,
        kind=kind,
        fault=fault,
        lang=lang,
        instruction=say(phrases).format(
            d=thing[side] if kind == "which_device" else target.label, v=value, s=source.label
        ),
        tool_names=tuple(chance.choice(wording.tool_names).split()),
        devices=tuple(chance.sample([target, twin, source, other], 4)),
        target=target.id,
        value=value,
        changed_value=changed,
        source=source.id if kind == "binding" else "",
        answers={"device": say(wording.answers).format(target.label), "value": say(wording.answers).format(value)},
        change=say(wording.changes).format(v=changed, o=value),
        waits=chance.randint(1, 2),
    )


@cache
def tasks_of(split: str) -> tuple[Task, ...]:
    """Kinds change fastest, so that the first few tasks already have one of each."""
    mixes = list(product(range(len(FAULTS)), range(len(KINDS))))
    tasks = []
    for number in range(SIZES[split]):
        turn, kind = mixes[number % len(mixes)]
        fault = FAULTS[(turn + kind) % len(FAULTS)] if KINDS[kind] not in WITHOUT_A_WRITE else ""
        lang = ("en", "zh")[(number + number // len(KINDS)) % 2]
        tasks.append(_task(f"{split}-{number}", KINDS[kind], fault, lang, WORDINGS[split]))
    return tuple(tasks)
