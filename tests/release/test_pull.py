"""`router-mcp pull` against a stand-in for the Hub."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from router_mcp import ModelError
from router_mcp.release import pull as pulling
from router_mcp.release.load import load_models
from router_mcp.release.manifest import file_hash, read_manifest
from router_mcp.release.pull import check_model, earlier_model, is_pulled, pull

WEIGHTS = "llama/model.safetensors"


def ready_folder(result):
    return Path(result.stdout.split(" in ", 1)[1].strip())


def leftovers(home):
    return [path for path in (home / "models").rglob("*") if "partial" in path.name or path.name == "downloads"]


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[100] ^= 1
    file.write_bytes(content)


def changed_release(toy, folder, *, adapter=False):
    """A later release, with another calibration, and perhaps another adapter for the encoder."""
    manifest = read_manifest(shutil.copytree(toy.release, folder))
    manifest.calibration["joined"]["none"] += 1
    if adapter:
        file = Path(shutil.copyfile(folder / "multilingual.safetensors", folder / "encoder.safetensors"))
        manifest.parts["encoder"].adapter_hash = file_hash(file)
    manifest.write(folder)
    return folder


def test_two_pulls_at_once_download_once_and_a_third_not_at_all(hub, home):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: hub.pull(), range(2)))
    assert any("Preparing: 100%" in result.stderr for result in results)
    assert hub.pull(HF_HUB_OFFLINE=1).stderr == ""
    assert len(hub.downloads) == len(set(hub.downloads)) == 9
    assert [path for path in (home / "models").iterdir() if path.is_dir()] == [ready_folder(results[0])]


def test_no_network_says_what_to_do(hub):
    message = hub.pull(status=1, HF_HUB_OFFLINE=1).stderr
    assert "can't download config.json of toy/mpnet" in message
    assert "--model DIR" in message


def test_the_multilingual_encoder_is_downloaded_when_it_is_first_needed(hub, toy, home):
    folder = pull(toy.release, multilingual=False)
    models = load_models(check_model(toy.release))
    assert {name.split("/")[0] for name in hub.downloads} == {"mpnet", "llama"}
    assert is_pulled(toy.release, multilingual=False)
    assert not is_pulled(toy.release)

    assert models.encoder("zh").request("你好").whole.shape == (64,)
    assert is_pulled(toy.release)
    assert pull(toy.release) == check_model(toy.release) == folder
    assert len(hub.downloads) == 9
    assert not leftovers(home)


def test_a_damaged_multilingual_encoder_is_mended_alone(hub, toy):
    folder = pull(toy.release)
    flip_a_bit(folder / "multilingual" / "model.data")
    with pytest.raises(ModelError, match="damaged"):
        check_model(toy.release)
    load_models(pull(toy.release, multilingual=False)).encoder("zh")
    assert check_model(toy.release) == folder
    assert {name.split("/")[0] for name in hub.downloads[9:]} == {"bert"}


def test_a_killed_pull_leaves_no_model_and_the_next_resumes(hub, toy, home):
    killed = threading.Event()

    def stall(name, request, content):
        if name == WEIGHTS and not killed.is_set():
            request.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content[:-9])
            killed.wait(120)
        return content

    hub.send = stall
    command = [sys.executable, "-m", "router_mcp", "pull", "--model", toy.release]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + 120
        while WEIGHTS not in hub.downloads or not any(map(os.path.getsize, home.rglob("model*.partial"))):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        process.kill()
    killed.set()
    assert not list(home.glob("models/*/contents.json"))
    (kept,) = map(os.path.getsize, home.rglob("model*.partial"))
    pull(toy.release)
    assert hub.downloads.count("mpnet/model.safetensors") == 1
    assert [start for start in hub.starts if start] == [kept]
    assert not leftovers(home)


def test_a_connection_that_keeps_breaking_is_picked_up(hub, toy):
    hub.send = lambda name, request, content: content[:100_000]
    pull(toy.release, multilingual=False)
    assert hub.starts[:5] == [0, 0, 100_000, 200_000, 300_000]


def test_a_connection_that_brings_nothing_is_given_up(hub, toy):
    hub.send = lambda name, request, content: b""
    with pytest.raises(ModelError, match=r"can't download config\.json"):
        pull(toy.release)


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("left", [lambda whole: b"rubbish", lambda whole: whole, lambda whole: whole + b"more"])
def test_whatever_an_earlier_attempt_left_does_no_harm(hub, toy, home, left, ranges):
    hub.ranges, part = ranges, read_manifest(toy.release).parts["encoder"]
    (folder := home / "models" / "downloads" / part.identity[:16]).mkdir(parents=True)
    (folder / "config.json.partial").write_bytes(left((toy.bases / "mpnet" / "config.json").read_bytes()))
    (folder / "0a1b.incomplete").touch()
    pull(toy.release, multilingual=False)
    assert not leftovers(home)


def test_a_wrong_download_is_refused(hub, toy):
    hub.send = lambda name, request, content: content[::-1]
    assert "did not arrive as the release expects" in hub.pull(status=1).stderr
    hub.send = lambda name, request, content: content
    pull(toy.release)


@pytest.mark.parametrize("get", [pull, check_model])
def test_a_new_calibration_downloads_nothing(hub, toy, tmp_path, get):
    old, later = pull(toy.release), changed_release(toy, tmp_path / "later")
    assert is_pulled(later)
    assert read_manifest(get(later)) == read_manifest(later)
    assert is_pulled(get(later))
    assert len(hub.downloads) == 9
    assert read_manifest(check_model(old)) == read_manifest(toy.release)


def test_after_an_upgrade_the_earlier_bundled_model_is_found(hub, toy, tmp_path, monkeypatch):
    monkeypatch.setattr(pulling, "BUNDLED", toy.release)
    old = pull()
    assert earlier_model() is None
    pull(changed_release(toy, tmp_path / "a user's own"))

    monkeypatch.setattr(pulling, "BUNDLED", changed_release(toy, tmp_path / "later", adapter=True))
    assert not is_pulled(None, multilingual=False)
    assert (earlier_model(), earlier_model("llama.cpp")) == (old, None)
    flip_a_bit(old / "encoder" / "model.data")
    assert earlier_model() is None
    pull()
    assert {name.split("/")[0] for name in hub.downloads[9:]} == {"mpnet"}


def test_a_copy_works_offline_and_damage_is_named_or_mended(hub, toy, run_module, tmp_path):
    kept, copy = pull(toy.release, multilingual=False), ready_folder(hub.pull("--out", tmp_path / "copy"))
    assert is_pulled(copy)
    select = ["router_mcp", "select", "open the sunroof", "--json", "--model", copy]
    offline = {"HF_HUB_OFFLINE": 1, "ROUTER_MCP_HOME": tmp_path / "other"}
    assert json.loads(run_module(*select, **offline).stdout)["decided_by"] == "model"

    weights = Path("small_model", "model.data")
    whole = (kept / weights).read_bytes()
    for folder in (kept, copy):
        flip_a_bit(folder / weights)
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
def test_a_damaged_release_is_named(hub, toy, run_module, tmp_path, file, change, message):
    shutil.copytree(toy.release, release := tmp_path / "release")
    (release / file).write_bytes(change((release / file).read_bytes()))
    assert message in run_module("router_mcp", "pull", "--model", release, status=1).stderr
