"""Check a generated dataset's shares and the separation of its splits: python -m data.generation.audit DIR"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean

from pydantic import ValidationError

from data.formats import at_line, read_suite, records
from data.generation.rows import BANDS, NONE_SHARE, Recipe
from data.generation.templates import SPLITS, essence
from router_mcp.errors import InputError, run_command
from router_mcp.selection.inputs import NONE

RECIPE = "recipe.json"
MOST_FOR_A_RARE_TOOL = 0.02
# Distinct requests for each row, up to the default size. Templates run out beyond it.
DISTINCT_SHARE, DISTINCT_ENOUGH = 0.3, 3_000


@dataclass(frozen=True)
class Check:
    what: str
    found: float
    low: float
    high: float

    @property
    def holds(self) -> bool:
        return self.low <= self.found <= self.high

    def __str__(self) -> str:
        return f"{'ok  ' if self.holds else 'FAIL'} {self.what}: {self.found:.4g} ({self.low:.4g} to {self.high:.4g})"


@dataclass(frozen=True)
class _Row:
    split: str
    request: str
    template: str
    offered: list[str]
    answer: str


def _read(folder: Path, recipe: Recipe) -> Iterator[_Row]:
    for split in SPLITS:
        path, names = folder / f"{split}.jsonl", {recipe.opaque_name(split, name): name for name in recipe.tools}
        if lines := list(records(path)):
            read_suite(path)
        for number, record in lines:
            with at_line(path, number):
                if not isinstance(template := record.get("template"), str):
                    raise InputError('"template" is missing; audit a folder that `python -m data.generate` wrote')
            offered = [names.get(tool["name"], tool["name"]) for tool in record["available_tools"]]
            answer = names.get(record["answer"], record["answer"])
            yield _Row(split, essence(record["user_request"]), template, offered, answer)


def audit(folder: Path) -> Iterator[Check]:
    try:
        recipe = Recipe.model_validate_json((folder / RECIPE).read_bytes())
    except (OSError, ValidationError) as error:
        raise InputError(f"{folder} has no usable {RECIPE}; give the --out of `python -m data.generate`") from error
    rows = list(_read(folder, recipe))
    yield Check("rows", len(rows), recipe.size, recipe.size)
    if not rows:
        return
    # Each split rounds by up to one row.
    rounding = len(SPLITS) / len(rows)

    def share(what: str, count: int, wanted: float) -> Check:
        return Check(f"share of {what}", count / len(rows), max(wanted - rounding, 0), wanted + rounding)

    for split, wanted in SPLITS.items():
        yield share(f"rows in {split}", sum(row.split == split for row in rows), wanted)
    for (low, high), wanted in BANDS.items() if len(recipe.tools) > max(BANDS)[0] else ():
        yield share(f"rows with {low}-{high} tools", sum(low <= len(row.offered) <= high for row in rows), wanted)
    answers = Counter(row.answer for row in rows)
    yield share("none", answers[NONE], NONE_SHARE)
    if recipe.rare:
        yield share("rare answers", sum(answers[name] for name in recipe.rare), recipe.subsets["rare"])
        most = max(answers[name] for name in recipe.rare) / len(rows)
        yield Check("share of the most frequent rare answer", most, 0, max(MOST_FOR_A_RARE_TOOL, 1 / len(rows)))
        offers = Counter(name for row in rows for name in row.offered)
        common = fmean(offers[name] for name in recipe.tools if name not in recipe.rare)
        ratio, slack = fmean(offers[name] for name in recipe.rare) / max(common, 1), 0.02 + 20 / max(common, 1)
        yield Check("offers of a rare tool against a common one", ratio, max(1 - slack, 0), 1 + slack)
    if places := [(r.offered.index(r.answer) + 0.5) / len(r.offered) for r in rows if r.answer != NONE]:
        slack = 1.2 / len(places) ** 0.5  # four standard errors
        yield Check("mean place of the answer in its list", fmean(places), 0.5 - slack, 0.5 + slack)
    fewest = min(int(DISTINCT_SHARE * len(rows)), DISTINCT_ENOUGH)
    yield Check("distinct requests", len({row.request for row in rows}), fewest, len(rows))
    for part in ("request", "template"):
        sets = [{getattr(row, part) for row in rows if row.split == split} for split in SPLITS]
        yield Check(f"{part}s in two splits", sum(len(a & b) for a, b in combinations(sets, 2)), 0, 0)


def report(folder: Path) -> int:
    checks = list(audit(folder))
    print(*checks, sep="\n")
    return int(not all(check.holds for check in checks))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m data.generation.audit", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of data.generate")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: report(arguments.folder))


if __name__ == "__main__":
    sys.exit(main())
