import json
import re

import pytest

from data.formats import numbered_lines
from data.mix import OVERLAPPING, held_out
from data.requests import REQUESTS, read_requests, servers_named, with_steps_as_rows
from data.servers import Server
from router_mcp import InputError

TEXT = """server: Post Office
job: shipping
product: Posty
tool: track
g how late was every parcel in May
l see this log\\nand find parcel 12
de Paket verfolgen
none:
x where is my DHL parcel
ja 保険をかけて
tasks:
t find it, then send it back || locate the parcel => track || return the parcel => send
"""


@pytest.fixture
def read(tmp_path):
    (suite := tmp_path / "suites" / "post").mkdir(parents=True)
    tools = [
        {"id": f"Post Office/{name}", "server": "Post Office", "name": name} for name in ("track", "send", "weigh")
    ]
    (suite / "tools.jsonl").write_text("\n".join(map(json.dumps, tools)))
    (folder := tmp_path / "post").mkdir()

    def read(text, **options):
        (folder / "a.txt").write_text(text, encoding="utf-8")
        return read_requests(folder, suite, **options)

    return read


def test_a_file_of_requests(read):
    (server,) = read(TEXT)
    assert (server.name, server.source, server.job, server.product) == ("Post Office", "post", "shipping", "Posty")
    assert [tool.name for tool in server.tools.values()] == ["track", "send", "weigh"]
    assert [(row.subset, row.lang, row.answer.rpartition("/")[2]) for row in server.rows] == [
        ("general", "en", "track"),
        ("long", "en", "track"),
        ("intl", "de", "track"),
        ("absent", "en", "none"),
        ("near_none", "ja", "none"),
        ("task", "en", "track"),
    ]
    assert "\n" in server.rows[1].request
    steps = with_steps_as_rows(server).rows[5:]
    assert [(row.request, row.answer, row.subset) for row in steps] == [
        ("locate the parcel", "post/Post Office/track", "agent"),
        ("return the parcel", "post/Post Office/send", "agent"),
    ]


@pytest.mark.parametrize("line", ["tool: fly", "server: Bank", "p after the tasks", "t no steps", "t a || b => fly"])
def test_a_bad_line_is_named(read, line):
    with pytest.raises(InputError, match=r"a\.txt, line 13"):
        read(TEXT + line)


def test_a_skipped_server_needs_no_tools(read):
    assert read(f"server: Bank\ntool: pay\np pay the rent\n{TEXT}", skipped={"Bank"})[0].name == "Post Office"


def test_our_files_for_validation_hold_exactly_the_held_out_servers():
    for path in (REQUESTS / "mcp_registries").glob("*.txt"):
        for name in re.findall(r"^server: (.+)", path.read_text(encoding="utf-8"), re.MULTILINE):
            assert held_out(Server(name, "mcp_registries", "", {}, ())) == path.name.startswith("7"), name


def test_every_overlapping_server_is_one_of_ours():
    for _, line in numbered_lines(OVERLAPPING):
        source, _, name = line.partition("/")
        assert name in servers_named(REQUESTS / source)
