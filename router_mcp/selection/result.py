"""The answer to a request."""

from dataclasses import dataclass
from typing import Any, Literal

from router_mcp.selection.inputs import Tool

Status = Literal["selected", "ambiguous", "none", "unavailable"]
DecidedBy = Literal["exact_name", "model", "retrieval", "fallback", "keywords"]

MAX_CANDIDATES = 5
DESCRIPTION_CHARS = 200


@dataclass(frozen=True)
class Candidate:
    tool: Tool
    confidence: float

    @property
    def name(self) -> str:
        return self.tool.name


@dataclass(frozen=True)
class Selection:
    """`selected_tool` is an offered name or "none", and `confidence` is the chance that it is right."""

    selected_tool: str
    status: Status
    confidence: float
    decided_by: DecidedBy
    candidates: tuple[Candidate, ...] = ()
    note: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The JSON form. Schemas are long, so only the tools that may be called next carry theirs."""
        with_schema = {"none": 0, "ambiguous": 2}.get(self.status, 1)
        answer = {
            "selected_tool": self.selected_tool,
            "status": self.status,
            "confidence": round(self.confidence, 3),
            "decided_by": self.decided_by,
            "candidates": [_describe(each, place < with_schema) for place, each in enumerate(self.candidates)],
        }
        return {**answer, "note": self.note} if self.note else answer


def shorten(text: str, limit: int = DESCRIPTION_CHARS) -> str:
    """`text` on one line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def _describe(candidate: Candidate, with_schema: bool) -> dict[str, Any]:
    tool = candidate.tool
    entry = {
        "name": tool.name,
        "confidence": round(candidate.confidence, 3),
        "description": shorten(tool.description),
        "read_only": tool.read_only,
    }
    if with_schema and tool.input_schema is not None:
        entry["input_schema"] = dict(tool.input_schema)
    return entry
