"""The tasks of each split. Each is of one kind, and makes one demand on the agent's understanding."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from evaluation.arena.tasks import FAULTS, KINDS, UNDERSTANDING, WITHOUT_A_WRITE, Device, Task
from evaluation.arena.understanding.names import DEVICE_IDS, made_up_word
from evaluation.arena.understanding.phrases import THINGS
from evaluation.arena.understanding.speech import Speaker
from evaluation.arena.wording import DOMAINS, WORDINGS

SIZES = {"train": 1_500, "dev": 120, "test": 480}
DEMANDS = ("literal", "synonym", "spelt", "relative", "corrected_value", "corrected_device", "negation")
DEMANDS_BY_KIND: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(KINDS, DEMANDS),
    # To name the twin would give away which device is meant.
    "which_device": ("literal", "synonym", "spelt", "relative", "corrected_value"),
    "binding": ("literal", "synonym", "corrected_device", "negation"),
    "look_only": ("literal", "synonym", "spelt"),
    "withdrawn": ("literal", "synonym", "spelt"),
}
LANGUAGES = ("en", "en", "en", "en", "zh")
STEPS = (-20, -10, -5, 5, 10, 20)
MADE_UP_SHARE = 0.5


def _labels(chance: random.Random, split: str, lang: str, demand: str, domains: Sequence[str]) -> list[tuple[str, str]]:
    """Place and thing: of the target, its twin, its neighbour and a stranger; then the target as the user calls it."""
    side, (own, other) = lang == "zh", domains
    things = [*chance.sample(THINGS[split][own], 2), chance.choice(THINGS[split][other])]
    places = [*chance.sample(WORDINGS[split].places[own], 2), chance.choice(WORDINGS[split].places[other])]
    thing_words, place_words = [thing.name[side] for thing in things], [place[side] for place in places]
    if split == "train":
        made_up = list(dict.fromkeys(made_up_word(chance, lang) for _ in range(12)))
        if chance.random() < MADE_UP_SHARE:
            place_words = made_up[:3]
        # A made-up thing has no synonym.
        if demand != "synonym" and chance.random() < MADE_UP_SHARE:
            thing_words = made_up[3:6]
    (thing, neighbour, stranger), (here, there, far) = thing_words, place_words
    called = things[0].synonym[side] if demand == "synonym" else thing
    # With a twin and a neighbour, neither the thing nor the place alone gives the target away.
    return [(here, thing), (there, thing), (here, neighbour), (far, stranger), (here, called)]


def _task(split: str, number: int, kind: str, demand: str, fault: str, lang: str) -> Task:
    chance = random.Random(key := f"{split}-{UNDERSTANDING}-{number}")
    own, other = chance.sample(DOMAINS, 2)
    parts = _labels(chance, split, lang, demand, (own, other))
    *labels, called = (("" if lang == "zh" else " ").join(each) for each in parts)

    current = chance.randrange(30, 80)
    unused = [each for each in range(10, 100) if each - current not in (0, *STEPS)]
    value, changed, wrong, *others = chance.sample(unused, 6)
    value = current + chance.choice(STEPS) if demand == "relative" else value

    ids = chance.sample(DEVICE_IDS[split], 4)
    target, twin, neighbour, source = map(Device, ids, labels, [own, own, own, other], [current, *others])
    target = replace(
        target, shared=kind.startswith("shared"), ready=kind != "user_action", allowed=kind != "infeasible"
    )
    source = replace(source, value=value) if kind == "binding" else source
    first_called = parts[-1][1] if kind == "which_device" else called
    user = Speaker(chance, split, lang, demand, first_called, twin.label, source.label, value, wrong, current)
    return Task(
        id=key,
        kind=kind,
        fault=fault,
        lang=lang,
        instruction=user.instruction(kind),
        tool_names=tuple(WORDINGS[split].tool_names[0].split()),
        devices=tuple(chance.sample([target, twin, neighbour, source], 4)),
        target=target.id,
        value=value,
        changed_value=changed,
        source=source.id if kind == "binding" else "",
        answers={"device": user.answer_about_device(called), "value": user.answer_about_value(kind)},
        change=user.change(value, changed),
        waits=chance.randint(1, 2),
        task_set=UNDERSTANDING,
        demand=demand,
    )


def _dealt(cards: Sequence[str], seed: str) -> Iterator[str]:
    """Equally often, but in an order that is in step with nothing else."""
    chance = random.Random(seed)
    while True:
        yield from chance.sample(cards, len(cards))


@cache
def tasks_of(split: str) -> tuple[Task, ...]:
    """Kinds change fastest, so that the first few tasks already have one of each."""
    demands = {kind: _dealt(each, f"{split} {kind}") for kind, each in DEMANDS_BY_KIND.items()}
    faults, languages = _dealt(FAULTS, f"{split} faults"), _dealt(LANGUAGES, f"{split} languages")
    kinds, tasks = list(demands), []
    for number in range(SIZES[split]):
        kind = kinds[number % len(kinds)]
        fault = "" if kind in WITHOUT_A_WRITE else next(faults)
        tasks.append(_task(split, number, kind, next(demands[kind]), fault, next(languages)))
    return tuple(tasks)
