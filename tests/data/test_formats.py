import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data.formats import read_suite
from router_mcp import InputError

ROW = {"user_request": "rain?", "available_tools": [{"name": "weather", "description": "Sky."}], "answer": "weather"}


def write_suite(folder, requests):
    (folder / "tools.jsonl").write_text('{"id": "s/a", "name": "a", "server": "s"}\n{"id": "s/b", "name": "b"}\n')
    (folder / "requests.jsonl").write_text("".join(json.dumps(request) + "\n" for request in requests))
    return folder


def test_a_suite_offers_its_candidates_or_everything(tmp_path):
    rows = [{"user_request": "x", "answer": "s/a", "candidates": ["s/a"]}, {"user_request": "你好吗", "answer": "none"}]
    suite = read_suite(write_suite(tmp_path, rows))
    assert [suite.offered(row) for row in suite.rows] == [("s/a",), ("s/a", "s/b")]
    assert [row.lang for row in suite.rows] == ["en", "zh"]


def test_one_name_with_two_descriptions_is_two_tools(tmp_path):
    other = {**ROW, "available_tools": [{"name": "weather", "description": "Erode a rock."}]}
    (file := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, [ROW, other, ROW])))
    suite = read_suite(file)
    assert [suite.tools[row.answer].description for row in suite.rows] == ["Sky.", "Erode a rock.", "Sky."]


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(
    request=st.text(min_size=1).filter(str.strip),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path_factory, request, encoding, newline):
    lines = ["# a comment", "", json.dumps({**ROW, "user_request": request}, ensure_ascii=False), "  "]
    (file := tmp_path_factory.mktemp("rows") / "rows.jsonl").write_bytes(newline.join(lines).encode(encoding))
    assert [row.request for row in read_suite(file).rows] == [request.strip()]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{oops", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "expected a JSON object"),
        (json.dumps({**ROW, "answer": "mail"}), "offered tools"),
        (json.dumps({**ROW, "user_request": ""}), "empty"),
        (json.dumps({**ROW, "available_tools": None}), "must be a list"),
        (json.dumps({**ROW, "also_right": ["mail"]}), "not among the tools"),
    ],
    ids=range(7),
)
def test_a_bad_row_names_its_file_and_line(tmp_path, line, message):
    (file := tmp_path / "rows.jsonl").write_text(f"{json.dumps(ROW)}\n\n{line}\n")
    with pytest.raises(InputError, match=f"rows.jsonl, line 3: .*{message}"):
        read_suite(file)
