"""Chat records: a conversation and the reply to be learnt, one JSON object a line."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from data.formats import at_line, records
from router_mcp.engines.chat import Messages
from router_mcp.errors import InputError
from router_mcp.selection.inputs import parse_history
from router_mcp.state import write_atomically


@dataclass(frozen=True)
class Chat:
    messages: Messages
    answer: str
    # Where it came from, for errors.
    origin: str = ""


def read_chats(path: Path) -> list[Chat]:
    chats = []
    for number, record in records(path):
        with at_line(path, number):
            turns, answer = parse_history(record.get("messages")), record.get("answer")
            if not turns or not isinstance(answer, str) or not answer.strip():
                raise InputError('expected {"messages": [{"role": "user", "content": "..."}], "answer": "..."}')
        chats.append(Chat([{"role": t.role, "content": t.content} for t in turns], answer, f"{path}, line {number}"))
    return chats


def write_chats(path: Path, chats: Iterable[Chat]) -> None:
    lines = (json.dumps({"messages": chat.messages, "answer": chat.answer}, ensure_ascii=False) for chat in chats)
    write_atomically(path, "".join(f"{line}\n" for line in lines), mode=0o644)
