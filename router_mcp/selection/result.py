"""The answer to a request."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from router_mcp.selection.inputs import Tool

Status = Literal["selected", "ambiguous", "none", "unavailable"]
DecidedBy = Literal["exact_name", "model", "retrieval", "fallback", "keywords"]

MAX_CANDIDATES = 5
DESCRIPTION_CHARS = 200
# Of JSON, about 10,000 tokens: Claude Code warns of a larger result, and refuses one of 25,000.
MAX_ANSWER_CHARS = 40_000
NONE_NOTE = "No tool seems to fit: use a candidate if one does, else look with list_tools, or tell the user."
# Kept free for the note on what was cut.
_NOTE_CHARS = 1_200


@dataclass(frozen=True)
class Candidate:
    """A `likely` one may be the tool to call, so the answer gives it whole."""

    tool: Tool
    confidence: float
    likely: bool = False

    @property
    def name(self) -> str:
        return self.tool.name


@dataclass(frozen=True)
class Step:
    step: str
    selection: "Selection"


@dataclass(frozen=True)
class Selection:
    """`selected_tool` is an offered name or "none", and `confidence` is the chance that it is right.

    For a task, `steps` has a selection for each step, and the fields before it are those of the first.
    A `provisional` answer was made before all tools were indexed.
    """

    selected_tool: str
    status: Status
    confidence: float
    decided_by: DecidedBy
    candidates: tuple[Candidate, ...] = ()
    note: str | None = None
    steps: tuple[Step, ...] = ()
    small_model_read: bool = False
    provisional: bool = False

    def likely_tools(self) -> list[Tool]:
        """Of all steps. Every step's best comes before any step's second best, since the last may not fit."""
        parts = [self, *(step.selection for step in self.steps)]
        ranked = [(rank, tool) for part in parts for rank, tool in enumerate(_own_likely_tools(part))]
        return list({tool.name: tool for _, tool in sorted(ranked, key=lambda each: each[0])}.values())

    def callable_tools(self, most_chars: int = MAX_ANSWER_CHARS) -> list[Tool]:
        """The likely tools for which an answer of this size has room."""
        room, fitting = most_chars - _NOTE_CHARS - json_length(self._outline()), []
        for tool in self.likely_tools():
            if (length := json_length(_whole(tool))) <= room:
                fitting.append(tool)
                room -= length
        return fitting

    def to_dict(self, most_chars: int = MAX_ANSWER_CHARS) -> dict[str, Any]:
        """The JSON form. Each callable tool is given whole once, at its first mention."""
        answer, whole = self._outline(), {tool.name: _whole(tool) for tool in self.callable_tools(most_chars)}
        if cut := [tool.name for tool in self.likely_tools() if tool.name not in whole]:
            names = shorten(", ".join(cut), _NOTE_CHARS - 200)
            advice = f"There was no room for the schema and description of {names}; get them with list_tools(name)."
            answer["note"] = f"{self.note} {advice}" if self.note else advice
        for entry in _entries(answer):
            entry.update(whole.pop(entry["name"], {}))
        return answer

    def _outline(self) -> dict[str, Any]:
        answer = {**_fields(self), "decided_by": self.decided_by, "small_model_read": self.small_model_read}
        if self.provisional:
            answer["provisional"] = True
        if self.note:
            answer["note"] = self.note
        if self.steps:
            answer["steps"] = [_step(step) for step in self.steps]
        described = set()
        for entry in _entries(answer):
            if entry["name"] in described:
                del entry["description"]
            described.add(entry["name"])
        return answer


def _entries(answer: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return (entry for part in (answer, *answer.get("steps", ())) for entry in part["candidates"])


def _whole(tool: Tool) -> dict[str, Any]:
    schema = {} if tool.input_schema is None else {"input_schema": dict(tool.input_schema)}
    return {"description": tool.description, **schema}


def _own_likely_tools(selection: Selection) -> Iterator[Tool]:
    certain = {"none": 0, "ambiguous": 2}.get(selection.status, 1)
    return (each.tool for place, each in enumerate(selection.candidates) if each.likely or place < certain)


def json_length(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str))


def shorten(text: str, limit: int = DESCRIPTION_CHARS) -> str:
    """`text` on one line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def _fields(selection: Selection) -> dict[str, Any]:
    return {
        "selected_tool": selection.selected_tool,
        "status": selection.status,
        "confidence": round(selection.confidence, 3),
        "candidates": [_describe(candidate) for candidate in selection.candidates],
    }


def _step(step: Step) -> dict[str, Any]:
    note = step.selection.note
    return {"step": shorten(step.step), **_fields(step.selection), **({"note": note} if note else {})}


def _describe(candidate: Candidate) -> dict[str, Any]:
    tool = candidate.tool
    return {
        "name": tool.name,
        "confidence": round(candidate.confidence, 3),
        "description": shorten(tool.description),
        "read_only": tool.read_only,
    }
