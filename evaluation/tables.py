"""Markdown tables."""

from collections.abc import Sequence


def markdown(table: Sequence[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return " ".join(str("" if value is None else value).replace("|", "/").replace("<", "&lt;").split())

    lines = [table[0], ["---"] * len(table[0]), *table[1:]]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"
