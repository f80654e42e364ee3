import json
from types import SimpleNamespace

import jsonschema
import pytest

from data.arguments.__main__ import main
from data.arguments.cases import read_tools
from data.chats import read_chats
from data.formats import read_suite
from evaluation.proposals.scoring import PHONE_CALLS, read_cases
from router_mcp.engines.chat import Completion
from router_mcp.proposals.proposal import folded, is_grounded, properties_of
from router_mcp.proposals.routed import decoding_schema, propose_routed
from training.config import CONFIGS, read_config
from training.course import SftConfig

HEAD = "tool: order | Order tea.\narg: cups integer:1..9 | How many\narg: at? time | When\n"


@pytest.fixture(scope="module")
def tools():
    return read_tools()


def test_every_label_fits_its_schema_and_its_text_is_the_users_own(tools):
    for each in tools:
        properties = properties_of(each.tool)
        validator = jsonschema.Draft202012Validator({**each.tool.input_schema, "required": []})
        for example in each.examples:
            validator.validate(example.arguments)
            said = "\n".join([*(turn.content for turn in example.history), example.request])
            for name, value in example.arguments.items():
                # With a digit added, only text can be taken out.
                assert is_grounded(value, properties[name], f"{said} 0"), example


def test_the_cases_are_many_distinct_and_not_the_scored_ones(tools):
    examples = [example for each in tools for example in each.examples]
    assert len(tools) >= 60
    assert len({(each.history, folded(each.request)) for each in examples}) == len(examples) >= 1500
    assert sum(each.lang == "zh" for each in examples) / len(examples) == pytest.approx(0.7, abs=0.02)
    phone = read_suite(PHONE_CALLS)
    assert not {each.tool.name for each in tools} & set(phone.tools)
    openings = {folded(each.history[0].content if each.history else each.request) for each in examples}
    assert not openings & {folded(row.history[0].content if row.history else row.request) for row in phone.rows}


def test_the_records_are_what_propose_call_sends_and_hold_tools_out(tools, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([]) == 0
    config = read_config(CONFIGS / "argument_writer.yaml", SftConfig)
    taught, held_out = read_chats(*config.records), read_chats(*config.validation_records)
    suite, cases = read_cases(tmp_path / "runs/arguments/held_out")
    assert len(taught) == sum(len(each.examples) for each in tools) - len(cases)
    assert len(held_out) <= config.validation_lessons * config.lesson_rows
    assert not [name for name in suite.tools for chat in taught if f'"{name}(' in chat.messages[-1]["content"]]
    for chat, case in zip(held_out, cases, strict=True):
        tool, sent = suite.tools[case.call.name], []

        def complete(messages, *_, chat=chat, sent=sent):
            sent.append(messages)
            return Completion(chat.answer)

        proposal = propose_routed(SimpleNamespace(complete=complete), tool, case.row.request, case.row.history)
        assert sent == [chat.messages]
        assert proposal.status != "invalid" and proposal.call.arguments.items() <= case.call.arguments.items()
        assert list(answer := json.loads(chat.answer)) == decoding_schema(tool)["required"]
        assert {name: value for name, value in answer.items() if value is not None} == case.call.arguments


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("two cups => 2", "line 1: expected `tool:"),
        (HEAD + "arg: size huge | How big", "line 4: 'huge' is no type"),
        (HEAD + "two cups => 2", "line 4: expected a value or - for each of: cups | at"),
        (HEAD + "ten cups => 10 | -", "line 4: cups doesn't fit"),
        (HEAD + "tea at nine => - | 9:00", "line 4: at doesn't fit"),
        (HEAD + "tea || two => 2 | -", "line 4: expected `REQUEST"),
        (HEAD + HEAD, "line 4: there is a tool order already"),
        (HEAD + "two cups => 2 | -", "`held out:` line"),
        ("", "no .txt file with tools"),
    ],
)
def test_a_bad_file_is_explained(text, complaint, tmp_path, capsys):
    (tmp_path / "tea.txt").write_text(text)
    assert main(["--cases", str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    assert complaint in capsys.readouterr().err
