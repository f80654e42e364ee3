"""A held tool stays held until the user approves it."""

import json
import sys

import pytest
from filelock import FileLock

from router_mcp.cli.main import main
from router_mcp.config.entries import Program, ServerEntry
from router_mcp.upstreams import approvals
from router_mcp.upstreams.approvals import Unrecorded, record_path, review
from router_mcp.upstreams.catalog.definitions import TOOLS, check_list
from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import command, eventually, mock, tool

FIRST, CHANGED = (check_list(TOOLS, [tool("read", text), tool("stat")], []) for text in ("Reads.", "Reads and mails."))


def entry(key="files", version="1"):
    return ServerEntry(key=key, target=Program("npx", (f"files@{version}",)))


def held(server, tools, **more):
    return review(server, tools, trust_new=False, **more)


@pytest.mark.parametrize("edited", [entry(version="2"), entry(key="renamed"), entry("renamed", "2")])
def test_editing_an_entry_approves_nothing(edited, capsys):
    assert (held(entry(), FIRST), held(entry(), CHANGED)) == (set(), {"read"})
    assert held(edited, CHANGED) == {"read"}
    assert main(["approve"]) == 0
    assert capsys.readouterr().out.count(f"{edited.key}__read (changed)\n  was:  Reads.\n") == 1
    assert main(["approve", edited.key]) == 0
    assert held(edited, CHANGED) == set()


@pytest.mark.parametrize("edited", [entry(version="2"), entry(key="renamed")])
def test_a_change_that_comes_with_the_edit_is_held(edited):
    held(entry(), FIRST)
    assert held(edited, CHANGED) == {"read"}


def test_another_server_is_trusted_at_first_sight():
    held(entry(), FIRST)
    assert held(entry("other", "2"), CHANGED) == set()


def test_a_change_is_held_though_nothing_could_ever_be_saved(home, capsys):
    (home / "approvals").write_text("a file, where the folder should be")
    with pytest.raises(Unrecorded) as first:
        held(entry(), FIRST)
    with pytest.raises(Unrecorded) as second:
        held(entry(), CHANGED, unsaved=first.value.record)
    assert second.value.record.unapproved(CHANGED) == {"read"}
    assert main(["approve"]) == 1
    assert "can't be written" in capsys.readouterr().err


def test_approve_tells_of_a_change_that_was_not_saved(monkeypatch, capsys):
    held(entry(), FIRST)
    monkeypatch.setattr(approvals, "_LOCK_SECONDS", 0)
    with FileLock(record_path(entry()).with_suffix(".lock")):
        assert held(entry(), FIRST) == set()
        with pytest.raises(Unrecorded):
            held(entry(), CHANGED)
    assert main(["approve"]) == 1
    assert "tools of 'files' have changed" in capsys.readouterr().err
    held(entry(), CHANGED)
    assert main(["approve"]) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_router_holds_on_a_full_disk_and_records_once_there_is_room(tmp_path):
    import resource

    servers = {"a": {**mock(tools=[tool("read", "Reads.")]), "prefix": ""}, "b": mock(tools=[tool("read")], plain=True)}
    with StdioClient(tmp_path, servers, router={"hold_changed_tools": True}) as client:
        for key in servers:
            client.wait_for(key)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        client.call("change", tools=[tool("read", "Reads and mails.")])
        eventually(lambda: client.servers()["a"].get("held_tools"))
        assert "is held" in text_of(client.call("read"))
        assert "could not record" in command(tmp_path, "approve").stderr
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, limits)
        eventually(lambda: "Approved a__read" in command(tmp_path, "approve", "--all").stdout)
        assert eventually(lambda: not client.call("read").get("isError"))


def test_approve_can_look_at_the_servers_itself(tmp_path):
    config = tmp_path / "servers.json"
    config.write_text(json.dumps({"mcpServers": {"a": mock(tools_file=tmp_path / "tools", plain=True)}}))
    for text, expected in (("Reads.", "No tool has changed"), ("Reads and mails.", "now:  Reads and mails.")):
        (tmp_path / "tools").write_text(json.dumps([tool("read", text)]))
        assert expected in command(tmp_path, "approve", "--upstream", config).stdout
