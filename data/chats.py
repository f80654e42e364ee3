"""Chat records: a conversation and the reply to be learnt, one JSON object a line."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from data.formats import at_line, records
from router_mcp.errors import InputError
from router_mcp.selection.chat import Messages
from router_mcp.selection.inputs import parse_history
from router_mcp.state import write_atomically


@dataclass(frozen=True)
class Chat:
    messages: Messages
    answer: str
    # Where it came from, for errors.
    origin: str = ""
    # Chats of one group, such as an episode's steps, are learnt together.
    group: str = ""


def read_chats(path: Path) -> list[Chat]:
    chats = []
    for number, record in records(path):
        with at_line(path, number):
            turns, answer = parse_history(record.get("messages")), record.get("answer")
            if not turns or not isinstance(answer, str) or not answer.strip():
                raise InputError('expected {"messages": [{"role": "user", "content": "..."}], "answer": "..."}')
            if not isinstance(group := record.get("group", ""), str):
                raise InputError('"group" must be a string; put it in quotes, or leave it out')
        messages = [{"role": turn.role, "content": turn.content} for turn in turns]
        chats.append(Chat(messages, answer, f"{path}, line {number}", group))
    return chats


def write_chats(path: Path, chats: Iterable[Chat]) -> None:
    def line(chat: Chat) -> str:
        record = {"messages": chat.messages, "answer": chat.answer} | ({"group": chat.group} if chat.group else {})
        return json.dumps(record, ensure_ascii=False) + "\n"

    write_atomically(path, "".join(map(line, chats)), mode=0o644)
