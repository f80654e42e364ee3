"""Write a seeded dataset for a catalog of tools: python -m data.generate --size N --seed S --out DIR"""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from data.generation.audit import RECIPE
from data.generation.rows import RARE_TOOLS, DatasetRow, Recipe, generate
from data.generation.templates import REFERENCE, SPLITS, essence, phrases_for
from router_mcp.cli.select import REFERENCE_CATALOG, read_tools
from router_mcp.errors import InputError, run_command
from router_mcp.state import write_atomically

DEFAULT_SIZE, MAX_SIZE = 10_000, 500_000


def reference_dataset(size: int, seed: int = 0) -> dict[str, list[DatasetRow]]:
    """What the command writes for this size and seed."""
    tools = read_tools(REFERENCE_CATALOG)
    recipe = Recipe(size=size, seed=seed, tools=[tool.name for tool in tools], rare=list(RARE_TOOLS))
    return generate(recipe, tools, phrases_for(tools, REFERENCE))


def write(arguments: argparse.Namespace) -> None:
    out = arguments.out
    if not 1 <= arguments.size <= MAX_SIZE:
        raise InputError(f"--size must be from 1 to {MAX_SIZE}, not {arguments.size}")
    if not all(0 <= share <= 1 for share in (arguments.opaque_names, arguments.reword)):
        raise InputError("--opaque-names and --reword take a share of rows, from 0 to 1")
    if not (out / RECIPE).exists() and any((out / f"{split}.jsonl").exists() for split in SPLITS):
        raise InputError(f"{out} holds a dataset that was not generated; give another --out")
    tools = read_tools(arguments.catalog or REFERENCE_CATALOG)
    if not tools:
        raise InputError(f"{arguments.catalog} has no tools; list at least one")
    names = [tool.name for tool in tools]
    recipe = Recipe(
        size=arguments.size,
        seed=arguments.seed,
        tools=names,
        rare=[name for name in RARE_TOOLS if name in names] if arguments.rare is None else arguments.rare,
        opaque_share=arguments.opaque_names,
        reworded_share=arguments.reword,
    )
    templates = arguments.templates or (None if tools != read_tools(REFERENCE_CATALOG) else REFERENCE)
    splits = generate(recipe, tools, phrases_for(tools, templates))
    write_atomically(out / RECIPE, recipe.model_dump_json(indent=2) + "\n", mode=0o644)
    for split, rows in splits.items():
        write_atomically(out / f"{split}.jsonl", "".join(json.dumps(row) + "\n" for row in rows), mode=0o644)
        distinct = len({essence(row["user_request"]) for row in rows})
        print(f"{out / split}.jsonl: {len(rows)} rows, {distinct} distinct requests")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m data.generate", description=__doc__)
    add = parser.add_argument
    add("--size", type=int, default=DEFAULT_SIZE, metavar="N", help="rows in all three splits")
    add("--seed", type=int, default=0, metavar="S")
    add("--out", type=Path, default=Path("runs/dataset"), metavar="DIR")
    add("--catalog", type=Path, metavar="FILE", help="a JSON list of {name, description, examples}")
    add("--templates", type=Path, metavar="FILE", help="request templates for the catalog's tools")
    add("--rare", nargs="*", metavar="NAME", help="tools that are offered as often as any, but seldom the answer")
    for flag, what in (("--opaque-names", "tools have random ids"), ("--reword", "descriptions are reworded")):
        add(flag, type=float, nargs="?", default=0, const=1, metavar="SHARE", help=f"in this share of rows, {what}")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: write(arguments))


if __name__ == "__main__":
    sys.exit(main())
