"""What users stored with 0.2.0 opens whole."""

import asyncio
import hashlib
import json
import os
import shlex
import shutil
from dataclasses import asdict

import pytest

from router_mcp import Router, Tool
from router_mcp.config.loading import load_config
from router_mcp.corrections import read_corrections, unreadable_lines
from router_mcp.release.load import load_models
from router_mcp.release.manifest import read_manifest
from router_mcp.upstreams.transports.oauth import stored_auth
from tests.mocks.clients import StdioClient
from tests.mocks.processes import command, mock
from tests.upgrade.frozen import FROZEN, frozen, losses

TOOLS = [Tool("get_weather", "The weather in a city."), Tool("play_music", "Play a song.")]


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A copy of the user's home. Git keeps no permissions, so they are set as 0.2.0 left them."""
    folder = shutil.copytree(FROZEN / "home", tmp_path / "user")
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    monkeypatch.setenv("ROUTER_MCP_HOME", str(folder / "state"))
    return folder


def test_configs_mean_what_they_meant_and_name_the_same_files(user):
    config = load_config([user / "servers.json", user / "remote.toml"], {})
    usable = {key: entry for key, entry in config.servers.items() if entry.target}
    read = {
        "servers": {key: asdict(entry) for key, entry in config.servers.items()},
        "options": asdict(config.options),
        "digests": {key: [e.digest(with_credentials=each) for each in (False, True)] for key, e in usable.items()},
    }
    assert losses(frozen("config.json"), read) == []


def test_corrections_are_read_whole(user):
    lines = (user / "state/corrections.jsonl").read_bytes().splitlines()
    assert losses(list(map(json.loads, lines)), [each.model_dump() for each in read_corrections()]) == []
    assert unreadable_lines() == 0


def test_a_login_still_gives_its_token(user):
    auth = stored_auth(load_config([user / "remote.toml"], {}).servers["crm"].target)
    assert asyncio.run(auth.get_tokens()).refresh_token == "refresh-d61324cb16331921"


def with_notes_server(user, *program):
    (script := user / "bin" / "notes-server").parent.mkdir()
    script.write_text(f"#!/bin/sh\nexec {shlex.join(program)}\n")
    script.chmod(0o700)
    return {"PATH": f"{script.parent}{os.pathsep}{os.environ['PATH']}"}


def test_the_cached_catalog_answers_for_a_server_that_has_not_started(user):
    with StdioClient(user, user / "servers.json", env=with_notes_server(user, "sleep", "300")) as client:
        assert client.names("notes") == ["notes__read_note", "notes__share_note"]


def test_approved_tools_stay_approved_and_a_changed_one_still_waits(user):
    shutil.rmtree(user / "state/cache")
    server = mock(plain=True, tools=frozen("notes_tools.json"))
    env = with_notes_server(user, server["command"], *server["args"])
    with StdioClient(user, user / "servers.json", env=env) as client:
        client.wait_for("notes")
        assert client.names("notes") == ["notes__read_note", "notes__share_note"]
    shown = command(user, "approve").stdout
    assert all(text in shown for text in ("notes__write_note", "Write a note.", "Write a note, and mail it."))


def client_folder(path):
    """As 0.2.0 names it."""
    return f"cursor-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"


def written(*files):
    """The digest by which 0.2.0's record tells that nobody has edited the files since."""
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


@pytest.mark.parametrize("edited", [False, True])
def test_an_install_can_be_undone(user, edited):
    # Names and digests depend on paths, so the install is first moved from /home/user to the copy.
    file, earlier = user.resolve() / ".cursor/mcp.json", client_folder("/home/user/.cursor/mcp.json")
    folder = (user / "state/clients" / earlier).rename(user / "state/clients" / client_folder(file))
    files, record = (file, folder / "servers.json"), folder / "record.json"
    digest = written(*files)
    assert digest in record.read_text()
    for each in files:
        each.write_text(each.read_text().replace(earlier, folder.name).replace("/home/user", str(user)))
    record.write_text(record.read_text().replace(digest, written(*files)))
    [before] = [backup.read_text() for backup in (folder / "backups").iterdir()]

    if edited:
        file.write_text(file.read_text().replace("// Mine.", '"theme": "dark",'))
    done = command(user, "uninstall", "cursor", "--config", file, env={"HOME": str(user)})
    assert done.returncode == 0, done.stderr
    if edited:
        assert json.loads(file.read_text()) == json.loads(before.replace("// Mine.", '"theme": "dark",'))
    else:
        assert file.read_text() == before


def test_an_install_can_be_undone_after_the_home_folder_has_moved(user):
    file = user / ".cursor/mcp.json"
    [before] = (user / "state/clients").glob("*/backups/*")
    done = command(user, "uninstall", "cursor", "--config", file, env={"HOME": str(user)})
    assert done.returncode == 0, done.stderr
    assert file.read_text() == before.read_text()


def assert_scores_as_it_did(folder):
    models, expected = load_models(folder), frozen("scores.json")
    scores = models.small_model.score("will it rain?", (), TOOLS)
    # 8-bit rounding differs between processors.
    assert scores.choices == pytest.approx(expected["choices"], abs=0.05)
    assert scores.verdicts == pytest.approx(expected["verdicts"], abs=0.05)
    assert models.encoder("en").request("will it rain?", ()).whole @ expected["request"] > 0.995
    assert Router.load(folder).select("will it rain?", TOOLS).decided_by == "model"


def test_a_prepared_folder_scores_as_it_did(tmp_path):
    folder = shutil.copytree(FROZEN / "work/prepared", tmp_path / "prepared")
    assert losses(frozen("work/prepared/manifest.json"), read_manifest(folder).model_dump()) == []
    assert_scores_as_it_did(folder)


def test_a_release_is_prepared_to_the_same_scores(tmp_path):
    env = {"HF_HUB_CACHE": str(shutil.copytree(FROZEN / "work/hub", tmp_path / "hub")), "HF_HUB_OFFLINE": "1"}
    done = command(tmp_path, "pull", "--model", FROZEN / "work/release", "--out", tmp_path / "prepared", env=env)
    assert done.returncode == 0, done.stderr
    assert_scores_as_it_did(tmp_path / "prepared")
