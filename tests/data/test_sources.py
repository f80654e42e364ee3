import json
import subprocess
from dataclasses import replace

import pytest

from data.formats import content_hash, read_suite
from data.sources import importers
from data.sources.repositories import Pin
from data.sources.suites import Source, build
from router_mcp import InputError

METATOOL = {
    "dataset/plugin_des.json": {"tides": "Tide tables.", "unused": "Nothing."},
    "dataset/big_tool_des.json": {"maps": "Maps."},
    "dataset/tmp_dataset/Task1.json": [{"label": "negative", "query": "hi"}, {"label": "positive", "query": "x"}],
    "dataset/data/all_clean_data.csv": 'Query,Tool\n"high water, Hull",tides\nboth,tides\nboth,maps\n',
}


def encoded(files):
    return {path: (each if isinstance(each, str) else json.dumps(each)).encode() for path, each in files.items()}


@pytest.fixture
def pin(tmp_path, monkeypatch):
    """A repository of our own, which git takes for one on GitHub."""
    origin = tmp_path / "hub" / "owner" / "name"
    for path, content in encoded(METATOOL).items():
        (origin / path).parent.mkdir(parents=True, exist_ok=True)
        (origin / path).write_bytes(content)
    git = ["git", "-C", origin, "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "data"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{(tmp_path / 'hub').as_uri()}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://github.com/")
    return Pin("owner/name", subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip(), ("dataset",))


def test_a_suite_is_built_from_its_commit_and_checked(pin, tmp_path):
    source, out, downloads = Source(importers.metatool, (pin,), "0" * 12), tmp_path / "suite", tmp_path / "downloads"
    with pytest.raises(InputError, match="has the hash"):
        build(source, out, downloads)
    suite = read_suite(out)
    assert list(suite.tools) == ["tides"]
    assert [(row.request, row.answer) for row in suite.rows] == [("high water, Hull", "tides"), ("hi", "none")]
    build(replace(source, hash=content_hash(out)[:12]), tmp_path / "again", downloads)


def test_a_missing_commit_is_a_clear_error(pin, tmp_path):
    with pytest.raises(InputError, match="can't get owner/name at 11111111"):
        replace(pin, commit="1" * 40).files(tmp_path / "downloads")


def test_registries_give_the_servers_that_have_requests():
    def page(live, crawled):
        return {"metadata": {"remote_server_response": {"tools": live}, "server_info_crawled": {"tools": crawled}}}

    tool = {"name": "find", "description": "Finds. ", "input_schema": {"type": "object"}}
    files = {
        "mcp_servers/0001.exa_exa-search_labeled.json": page([tool], []),
        "mcp_servers/0002.@memgraph_mcp-memgraph_labeled.json": page(None, [tool]),
        "mcp_servers/0003.@nobody_asked_labeled.json": page([tool], []),
        "indexes/packages-list.json": {"@mcp-get-community/server-curl": {"tools": {"get": {"name": "get"}}}},
    }
    tools = importers.mcp_registries(encoded(files))["tools.jsonl"]
    assert [(tool["id"], tool["description"], "input_schema" in tool) for tool in tools] == [
        ("exa_exa-search/find", "Finds.", True),
        ("memgraph_mcp-memgraph/find", "Finds.", False),
        ("mcp-get-community_server-curl/get", "", False),
    ]


def test_two_tools_of_one_name_get_two_ids():
    tools = [{"name": "mail", "description": text} for text in ("Reads.", "Sends.", "Reads.")]
    files = encoded({"tests/data/mcp_tools_cleaned.json": [{"name": "Graphlit", "tools": tools}]})
    assert len({tool["id"] for tool in importers.mcp_servers(files)["tools.jsonl"]}) == 2


def test_small_talk_needs_no_tool():
    rows = [["wake me at six", "alarm"], ["hello", "greeting"], ["yep", "yes"]]
    splits = {"train": rows, "val": [], "test": [], "oos_train": [], "oos_val": [["why", "oos"]], "oos_test": []}
    files = {"data/domains.json": {"utility": ["alarm", "greeting", "yes"]}, "data/data_oos_plus.json": splits}
    requests = importers.clinc150(encoded(files))["requests.jsonl"]
    assert [row["answer"] for row in requests] == ["none", "utility/alarm", "none"]


def test_captions_are_paired_by_their_command():
    files = {
        "pages/common/ls.md": "- List [a]ll:\n\n`ls -a {{path}}`\n\n- Long:\n\n`ls -l`\n",
        "pages.de/common/ls.md": "- Neu:\n\n`ls -x`\n\n- Alle auflisten:\n\n`ls -a {{pfad}}`\n",
    }
    pairs = importers.tldr_parallel(encoded(files))["pairs.jsonl"]
    assert pairs == [{"en": "List all", "text": "Alle auflisten", "lang": "de", "page": "ls"}]
