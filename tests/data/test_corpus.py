import json

import pytest

from data.audit import copied_lists, duplicates
from data.catalog_sizes import varied_catalogs
from data.formats import Suite
from data.installations import installations
from data.mix import Mix, load_mix
from data.servers import read_corpus, read_server
from router_mcp import InputError, Tool

SERVER = """server: post
job: shipping
tool: track(parcel_id) | Says where a parcel is right now,\\nwith every scan so far.
p where is my parcel from the garden shop
f Track 12 | It is in Leeds. | and 13?
none:
z 给包裹买保险
"""


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus" / "home").mkdir(parents=True)
    (tmp_path / "corpus" / "home" / "post.txt").write_text(SERVER, encoding="utf-8")
    return tmp_path / "corpus"


def test_a_server_file(corpus):
    server = read_server(corpus / "home" / "post.txt")
    assert [(row.answer, row.lang, len(row.history)) for row in server.rows] == [
        ("home/post/track", "en", 0),
        ("home/post/track", "en", 2),
        ("none", "zh", 0),
    ]
    assert server.tools["home/post/track"].description.count("\n") == 1


@pytest.mark.parametrize("line", ["q what", "f one | two", "tool: track | Again."])
def test_a_bad_line_is_named(corpus, line):
    (file := corpus / "home" / "post.txt").write_text(SERVER + line, encoding="utf-8")
    with pytest.raises(InputError, match=r"post\.txt, line 8"):
        read_server(file)


def test_our_corpus_is_large_and_has_no_duplicates():
    servers = read_corpus()
    assert len(servers) >= 150
    assert sum(len(server.rows) for server in servers) >= 20_000
    assert list(duplicates(servers)) == []


def test_the_audit_finds_duplicates_leaks_and_copied_tools(run_module, corpus, tmp_path):
    assert "0 findings" in run_module("data.audit", "--corpus", corpus).stdout
    (corpus / "home" / "twin.txt").write_text("tool: t | T.\np Where is my parcel, from the garden shop?")
    tool = {"name": "x", "description": "Says where a parcel is right now, with every scan so far"}
    row = {"user_request": "where is my parcel from the garden shop then", "available_tools": [tool], "answer": "x"}
    (test := tmp_path / "test.jsonl").write_text(json.dumps(row))
    found = run_module("data.audit", "--corpus", corpus, test, status=1).stdout
    for finding in ("duplicate: home/twin:2", "leak: home/post:4", "copied tool: home/post/track"):
        assert finding in found


def test_the_audit_finds_a_copied_tool_list_behind_a_prefix(corpus):
    names = ["open", "close", "lock", "unlock", "knock", "paint", "oil"]
    (corpus / "home" / "doors.txt").write_text("".join(f"tool: my_{name} | Does it.\n" for name in names))
    for count, expected in ((3, []), (6, ["home/doors"])):
        real = Suite("real", {name: Tool(name, server="door") for name in names[:count]}, ())
        assert [finding.where for finding in copied_lists(read_corpus(corpus), real)] == expected


def test_validation_holds_out_whole_servers_whatever_the_mix():
    whole, small = (load_mix(Mix(corpus=rows), None, {"en"}) for rows in (10**6, 500))
    assert whole.validation == small.validation != []
    assert sum(len(server.rows) for server in small.train) == 500
    held_out = {key for server in whole.validation for key in server.tools}
    assert not held_out & {key for server in whole.train + small.train for key in server.tools}


def test_an_installation_has_no_two_servers_for_one_job():
    servers = load_mix(Mix(), None, {"en"}).validation
    owners = {key: place for place, server in enumerate(servers) for key in server.tools}
    for candidates in {row.candidates for row in installations(servers).rows}:
        jobs = [servers[place].job for place in {owners[key] for key in candidates}]
        assert 5 <= len(jobs) == len(set(jobs)) <= 15


def test_calibration_rows_span_catalog_sizes_and_keep_their_answers():
    distractors = {f"d{n}": Tool(f"d{n}") for n in range(6_000)}
    rows = varied_catalogs(load_mix(Mix(), None, {"en"}).validation, distractors, 1_000).rows
    sizes = {len(row.candidates) for row in rows}
    assert min(sizes) == 1
    assert 4_500 < max(sizes) <= 5_000
    assert all(row.answer == "none" or row.answer in row.candidates for row in rows)
