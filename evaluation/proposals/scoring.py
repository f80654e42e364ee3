"""Labelled calls, and how a proposal measures up to one."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data.formats import Row, Suite, at_line, read_suite, records
from evaluation.proposals.strategies import Proposed
from router_mcp.errors import InputError
from router_mcp.proposals.calls import Call
from router_mcp.proposals.proposal import folded, required_of
from router_mcp.selection.inputs import NONE

PHONE_CALLS = Path(__file__).parents[2] / "data" / "phone_calls"


@dataclass(frozen=True)
class Case:
    row: Row
    call: Call
    missing: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    name: bool
    exact: bool
    arguments: bool
    error: str | None


def read_cases(folder: Path) -> tuple[Suite, list[Case]]:
    """A suite whose requests also have `arguments`."""
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder; give a suite whose requests have `arguments`")
    suite, cases = read_suite(folder), []
    for row, (number, record) in zip(suite.rows, records(path := folder / "requests.jsonl"), strict=True):
        with at_line(path, number):
            if not isinstance(arguments := record.get("arguments", {} if row.answer == NONE else None), dict):
                raise InputError('"arguments" must be an object, such as {"city": "Oslo"}')
        required = required_of(suite.tools[row.answer]) if row.answer != NONE else []
        cases.append(Case(row, Call(row.answer, arguments), tuple(name for name in required if name not in arguments)))
    return suite, cases


def normalised(value: Any) -> Any:
    """Without case, spaces, punctuation, a time's leading zero, a number's form or a list's order."""
    if isinstance(value, dict):
        return {name: normalised(each) for name, each in value.items() if each is not None}
    if isinstance(value, list):
        return sorted(map(normalised, value), key=repr)
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, int | float) or re.fullmatch(r"-?\d{1,9}(\.\d+)?", str(value)):
        return float(value)
    return folded(re.sub(r"^0(\d:\d\d)$", r"\1", str(value)))


def judge(case: Case, proposed: Proposed) -> Verdict:
    proposal = proposed.proposal
    call = proposal.call or Call(NONE if proposal.status == "none" else "")
    ours, wanted = normalised(call.arguments), normalised(case.call.arguments)
    errors = {
        "unreadable": not call.name,
        "refused": call.name == NONE != case.call.name,
        "not refused": case.call.name == NONE != call.name,
        "wrong tool": call.name != case.call.name,
        "against the schema": proposal.status == "invalid",
        "invented a required value": bool(set(case.missing) & set(ours)),
        "left out a value": bool(wanted.keys() - ours.keys()),
        "added a value": bool(ours.keys() - wanted.keys()),
        "wrong value": ours != wanted,
    }
    error = next((name for name, happened in errors.items() if happened), None)
    return Verdict(call.name == case.call.name, proposed.text.strip() == str(case.call), error is None, error)
