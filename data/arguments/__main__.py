"""Write records that teach a model a tool's arguments: python -m data.arguments [--out DIR]"""

import argparse
import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from data.arguments.cases import CASES, Example, LabelledTool, read_tools
from data.chats import Chat, write_chats
from router_mcp.errors import InputError, run_command
from router_mcp.proposals.proposal import properties_of
from router_mcp.proposals.routed import argument_messages
from router_mcp.selection.inputs import Tool
from router_mcp.state import write_atomically


def chat_of(tool: Tool, example: Example) -> Chat:
    """The answer is what the decoding schema forces: every argument, in order, with null for those not given."""
    answer = {name: example.arguments.get(name) for name in properties_of(tool)}
    return Chat(argument_messages(tool, example.request, example.history), json.dumps(answer, ensure_ascii=False))


def _write_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    write_atomically(path, "".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in records), mode=0o644)


def _request_record(name: str, number: int, example: Example) -> dict[str, Any]:
    return {
        "id": f"{name}-{number}",
        "user_request": example.request,
        "history": list(map(asdict, example.history)),
        "answer": name,
        "arguments": example.arguments,
        "lang": example.lang,
    }


def write_suite(folder: Path, labelled: Sequence[LabelledTool]) -> None:
    """For `evaluation.proposals --cases`."""
    fields = ("name", "server", "description", "input_schema")
    tools = ({"id": each.tool.name, **{name: getattr(each.tool, name) for name in fields}} for each in labelled)
    requests = (
        _request_record(each.tool.name, number, example)
        for each in labelled
        for number, example in enumerate(each.examples, start=1)
    )
    _write_lines(folder / "tools.jsonl", tools)
    _write_lines(folder / "requests.jsonl", requests)


def write_records(source: Path, out: Path) -> None:
    tools = read_tools(source)
    taught = [each for each in tools if each.examples and not each.held_out]
    held_out = [each for each in tools if each.examples and each.held_out]
    if not taught or not held_out:
        raise InputError(f"{source} needs cases under a `tool:` line, and under a `held out:` line")
    for name, part in (("train", taught), ("validation", held_out)):
        chats = [chat_of(each.tool, example) for each in part for example in each.examples]
        write_chats(path := out / f"{name}.jsonl", chats)
        print(f"{path}: {len(chats)} records of {len(part)} tools")
    write_suite(out / "held_out", held_out)
    print(f"{out / 'held_out'}: the validation cases, as a suite")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m data.arguments", description=__doc__)
    parser.add_argument("--cases", type=Path, default=CASES, metavar="DIR", help="a folder of .txt files")
    parser.add_argument("--out", type=Path, default=Path("runs/arguments"), metavar="DIR")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: write_records(arguments.cases, arguments.out))


if __name__ == "__main__":
    sys.exit(main())
