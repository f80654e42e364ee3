"""The rows of a generated dataset. Every share is dealt out exactly, not drawn, so that it holds at any size."""

import hashlib
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from data.generation.templates import SPLITS, Phrases, Template, as_spoken, essence, split_templates
from router_mcp.errors import InputError
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.keywords import KeywordIndex

RARE_TOOLS = (
    "emergency_sos",
    "roadside_assistance",
    "insurance_claims",
    "home_automation_bridge",
    "corp-fleet-manager",
)
# The fewest and most tools on offer, and the share of rows.
BANDS = {(1, 3): 0.1, (4, 19): 0.8, (20, 30): 0.1}
NONE_SHARE = 0.2
RARE_SHARE_EACH, RARE_SHARE_IN_ALL = 0.006, 0.03
# Every row offers the wrong tools that look most like its request. If only `none` rows did, that would give them away.
LOOKALIKES = 2
# The least offered tools are offered next, give or take this many offers.
OFFER_SLACK = 6
ATTEMPTS = 30

Key = TypeVar("Key")
DatasetRow = dict[str, Any]


class Recipe(BaseModel):
    """Stored beside a dataset, for the audit."""

    format_version: Literal[1] = 1
    size: int
    seed: int
    tools: list[str]
    rare: list[str]
    opaque_share: float = 0
    reworded_share: float = 0

    def opaque_name(self, split: str, name: str) -> str:
        """Different in each split, so that learning the ids by heart gains nothing."""
        return f"tool_{hashlib.sha256(f'{self.seed}/{split}/{name}'.encode()).hexdigest()[:8]}"

    @property
    def subsets(self) -> dict[str, float]:
        rare = min(RARE_SHARE_EACH * len(self.rare), RARE_SHARE_IN_ALL)
        # With one tool, taking it away would leave nothing to offer.
        missing = NONE_SHARE / 2 if len(self.tools) > 1 else 0
        return {"common": 1 - NONE_SHARE - rare, "rare": rare, "missing_tool": missing, "no_tool": NONE_SHARE - missing}


def deal(shares: Mapping[Key, float], count: int) -> list[Key]:
    """`count` keys in these shares, by largest remainders."""
    whole = {key: int(share * count + 1e-9) for key, share in shares.items()}
    by_remainder = sorted(shares, key=lambda key: whole[key] - shares[key] * count)
    return [key for key in shares for _ in range(whole[key])] + by_remainder[: count - sum(whole.values())]


class _Writer:
    def __init__(self, recipe: Recipe, tools: Sequence[Tool], phrases: Phrases) -> None:
        self._recipe, self._phrases, self._chance = recipe, phrases, random.Random(recipe.seed)
        self._tools, self._keywords = {tool.name: tool for tool in tools}, KeywordIndex(tools)
        self._templates = split_templates(phrases, self._chance)
        self._homes: dict[str, str] = {}
        self._offers: Counter[str] = Counter()
        names = self._shuffled(recipe.tools)
        common = [name for name in names if name not in recipe.rare]
        self._next = {"common": cycle(common), "rare": cycle(recipe.rare), "missing_tool": cycle(names)}
        self._next["no_tool"] = cycle([NONE])

    def _shuffled(self, items: Sequence[Key]) -> list[Key]:
        return self._chance.sample(items, len(items))

    def split(self, split: str, size: int) -> list[DatasetRow]:
        subsets, bands = self._shuffled(deal(self._recipe.subsets, size)), self._shuffled(deal(BANDS, size))
        return [self._row(split, subset, band) for subset, band in zip(subsets, bands, strict=True)]

    def _request(self, split: str, name: str) -> tuple[Template, str]:
        """One that is new if there is one, and never one that another split has."""
        slots, repeated = self._phrases.slots_for(self._tools.get(name)), None
        for template in islice(cycle(self._shuffled(self._templates[split][name])), ATTEMPTS):
            request = template.fill(slots, self._chance).strip()
            if (key := essence(request)) and key not in self._homes:
                self._homes[key] = split
                return template, request
            if self._homes.get(key) == split:
                repeated = repeated or (template, request)
        if not repeated:
            raise InputError(f"{name} has no request for the {split} split that is its own; give it more templates")
        return repeated

    def _offered(self, request: str, about: str, answer: str, band: tuple[int, int]) -> list[str]:
        scores = dict(zip(self._tools, self._keywords.scores(request).tolist(), strict=True))
        wrong = [name for name in self._tools if name != about]
        right = [] if answer == NONE else [answer]
        most = len(wrong) + len(right)
        count = self._chance.randint(min(band[0], most), min(band[1], most))
        alike = sorted((name for name in wrong if scores[name]), key=lambda name: -scores[name])[:LOOKALIKES]
        wrong.sort(key=lambda name: self._offers[name] + self._chance.gauss(0, OFFER_SLACK))
        offered = list(dict.fromkeys([*right, *alike, *wrong]))[:count]
        self._offers.update(offered)
        return self._shuffled(offered)

    def _row(self, split: str, subset: str, band: tuple[int, int]) -> DatasetRow:
        about, chance = next(self._next[subset]), self._chance
        answer = NONE if subset == "missing_tool" else about
        template, request = self._request(split, about)
        opaque, reworded = (chance.random() < s for s in (self._recipe.opaque_share, self._recipe.reworded_share))

        def shown(name: str) -> str:
            return self._recipe.opaque_name(split, name) if opaque and name != NONE else name

        def described(tool: Tool) -> str:
            if not reworded:
                return tool.description
            return chance.choice(self._phrases.descriptions[tool.name]).fill(self._phrases.slots_for(tool), chance)

        offered = self._offered(request, about, answer, band)
        return {
            "user_request": as_spoken(request, chance),
            "available_tools": [{"name": shown(name), "description": described(self._tools[name])} for name in offered],
            "answer": shown(answer),
            "subset": subset,
            "template": template.text,
        }


def generate(recipe: Recipe, tools: Sequence[Tool], phrases: Phrases) -> dict[str, list[DatasetRow]]:
    if unknown := set(recipe.rare) - set(recipe.tools):
        raise InputError(f"--rare names {min(unknown)!r}, which is not in the catalog")
    if len(set(recipe.rare)) == len(tools):
        raise InputError("the catalog has no tool that is not rare; add some, or name fewer in --rare")
    writer, sizes = _Writer(recipe, tools, phrases), Counter(deal(SPLITS, recipe.size))
    # The small splits go first, since a request belongs to the first split that draws it.
    written = {split: writer.split(split, sizes[split]) for split in reversed(SPLITS)}
    return {split: written[split] for split in SPLITS}
