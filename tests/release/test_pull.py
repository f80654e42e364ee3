"""`router-mcp pull` against a stand-in for the Hub."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture
def hub(tiny, http_server, run_module, tmp_path):
    hub = SimpleNamespace(downloads=[], alter=lambda name, content: content)

    def answer(request):
        parts = request.path.split("/")
        if len(parts) != 6 or parts[3] != "resolve":
            return 404, {}, b""
        name, content = f"{parts[2]}/{parts[5]}", (tiny.base(parts[2]) / parts[5]).read_bytes()
        headers = {"X-Repo-Commit": parts[4], "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        if request.command == "GET":
            hub.downloads.append(name)
            content = hub.alter(name, content)
        return 200, headers, content

    hub.env = {"HF_ENDPOINT": http_server(answer), "HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "0"}

    def pull(*arguments, status=0, **env):
        return run_module("router_mcp", "pull", "--model", tiny.release, *arguments, status=status, **hub.env | env)

    hub.pull = pull
    return hub


def ready_folder(result):
    return Path(result.stdout.split(" in ", 1)[1].strip())


def test_two_pulls_at_once_download_once_and_a_third_not_at_all(hub, home):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: hub.pull(), range(2)))
    assert any("Preparing: 100%" in result.stderr for result in results)
    assert hub.pull(HF_HUB_OFFLINE=1).stderr == ""
    assert len(hub.downloads) == len(set(hub.downloads)) == 9
    assert [path for path in (home / "models").iterdir() if path.is_dir()] == [ready_folder(results[0])]


def test_no_network_says_what_to_do(hub):
    message = hub.pull(status=1, HF_HUB_OFFLINE=1).stderr
    assert "can't download config.json of tiny/mpnet" in message
    assert "--model DIR" in message


def test_a_killed_pull_leaves_no_model_and_the_next_goes_on(hub, tiny, home):
    reached, killed = threading.Event(), threading.Event()

    def stall(name, content):
        if name == "llama/model.safetensors":
            reached.set()
            killed.wait(60)
        return content

    hub.alter = stall
    command = [sys.executable, "-m", "router_mcp", "pull", "--model", tiny.release]
    with subprocess.Popen(command, env=os.environ | hub.env, stderr=subprocess.DEVNULL) as process:
        assert reached.wait(120)
        process.kill()
    killed.set()
    assert not list(home.glob("models/*/contents.json"))
    hub.pull()
    assert hub.downloads.count("mpnet/model.safetensors") == 1


def test_a_wrong_download_is_refused(hub):
    hub.alter = lambda name, content: content[::-1]
    assert "did not arrive as the release expects" in hub.pull(status=1).stderr
    hub.alter = lambda name, content: content
    hub.pull()


def test_a_copy_works_offline_and_damage_is_named_or_mended(hub, run_module, tmp_path):
    kept, copy = ready_folder(hub.pull()), ready_folder(hub.pull("--out", tmp_path / "copy"))
    select = ["router_mcp", "select", "open the sunroof", "--json", "--model", copy]
    offline = {"HF_HUB_OFFLINE": 1, "ROUTER_MCP_HOME": tmp_path / "other"}
    assert json.loads(run_module(*select, **offline).stdout)["decided_by"] == "model"

    weights = Path("small_model", "model.data")
    whole = (kept / weights).read_bytes()
    for folder in (kept, copy):
        (folder / weights).write_bytes(whole[:100] + bytes([whole[100] ^ 1]) + whole[101:])
    assert f"{copy / weights} is missing or damaged" in run_module(*select, status=1, **offline).stderr
    assert "prepared again" in hub.pull().stderr
    assert (kept / weights).read_bytes() == whole


def test_out_never_overwrites(hub, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "holds something else" in hub.pull("--out", tmp_path, status=2).stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("manifest.json", lambda old: old[:50], "is damaged"),
        ("manifest.json", lambda old: old.replace(b'"format_version": 1', b'"format_version": 99'), "upgrade"),
        ("manifest.json", lambda old: old.replace(b'"encoder.safetensors"', b'"../x"'), "parts.encoder.adapter"),
        ("encoder.safetensors", lambda old: old[:-1], "encoder.safetensors is missing or damaged"),
    ],
)
def test_a_damaged_release_is_named(tiny, run_module, tmp_path, file, change, message):
    shutil.copytree(tiny.release, release := tmp_path / "release")
    (release / file).write_bytes(change((release / file).read_bytes()))
    assert message in run_module("router_mcp", "pull", "--model", release, status=1, **tiny.env).stderr
