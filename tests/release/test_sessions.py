"""The packed copies through which routers share their weights."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from router_mcp.engines import sessions
from router_mcp.engines.onnx import OnnxEncoder

TOKENS = [0, 50, 60, 70, 1]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which memory is mapped from a file")


def copies(home):
    return sorted((home / "cache" / sessions.FOLDER).glob("*/"))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def vector(folder):
    return OnnxEncoder(folder).encode(TOKENS)[0]


@linux_only
def test_routers_that_start_together_map_one_copy_of_the_real_weights(model_folder, home):
    code = "import sys, pathlib; from router_mcp.release.load import load_models\n"
    code += "models = load_models(pathlib.Path(sys.argv[1])); models.encoder('en').request('hello')\n"
    code += "print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", code, model_folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen(command, **pipes) as first, psutil.Popen(command, **pipes) as second:
        assert first.stdout.readline() == second.stdout.readline() == b"\n"
        for router in (first, second):
            maps = router.memory_maps()
            weights = [each for each in maps if Path(each.path).name == "packed.data"]
            assert {Path(each.path).parent for each in weights} == set(copies(home))
            assert sum(each.rss - each.pss for each in weights) > 80 * 2**20
            assert sum(each.anonymous for each in maps) < 130 * 2**20
    shutil.rmtree(home / "cache")


def flip_a_bit(folder, _):
    content = bytearray((folder / "packed.data").read_bytes())
    content[len(content) // 2] ^= 1
    (folder / "packed.data").write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_bit,
        lambda folder, _: (folder / "packed.data").write_bytes(b""),
        lambda folder, _: (folder / "packed.onnx").unlink(),
        lambda folder, _: (folder / "record.json").write_text("["),
        lambda folder, foreign: shutil.copytree(foreign, folder, dirs_exist_ok=True),
        lambda folder, _: folder.rename(folder.with_name(f".{folder.name}.partial")),
    ],
)
def test_a_damaged_or_foreign_copy_is_made_again(toy_folder, home, damage):
    expected = vector(toy_folder / "encoder")
    (own,) = copies(home)
    vector(toy_folder / "multilingual")
    (foreign,) = set(copies(home)) - {own}
    before = contents(own)
    damage(own, foreign)
    assert contents(own) != before if own.exists() else own not in copies(home)

    assert np.array_equal(vector(toy_folder / "encoder"), expected)
    assert set(copies(home)) == {own, foreign}
    assert len(contents(own)["packed.data"]) == len(before["packed.data"])
    made = (own / "packed.data").stat().st_mtime_ns
    vector(toy_folder / "encoder")
    assert (own / "packed.data").stat().st_mtime_ns == made


def test_each_kind_of_processor_has_its_own_copy_and_old_copies_go(toy_folder, home, monkeypatch):
    for count in range(1, sessions.MOST_COPIES + 3):
        monkeypatch.setattr(sessions, "_processor", lambda count=count: [f"processor {count}"])
        vector(toy_folder / "encoder")
        assert len(copies(home)) == min(count, sessions.MOST_COPIES)


@pytest.mark.parametrize("trouble", ["no folder", "full disk", "held lock"])
def test_without_a_copy_the_results_are_the_same(toy_folder, home, monkeypatch, trouble):
    expected = vector(toy_folder / "encoder")
    shutil.rmtree(*copies(home))
    lock = sessions.FileLock(home / "cache" / sessions.FOLDER / "encoder.lock")
    if trouble == "no folder":
        shutil.rmtree(home / "cache")
        (home / "cache").touch()
    elif trouble == "full disk":
        monkeypatch.setattr(sessions, "SPARED_BYTES", 2**60)
    else:
        monkeypatch.setattr(sessions, "LOCK_SECONDS", 0)
        lock.acquire()
    assert np.array_equal(vector(toy_folder / "encoder"), expected)
    assert not copies(home)
    lock.release()
