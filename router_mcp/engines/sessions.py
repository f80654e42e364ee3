"""onnxruntime sessions whose weights are shared between processes.

onnxruntime packs every matrix into a private buffer, in a layout that suits the processor. A copy of the graph that is
saved with those buffers is mapped from its file instead, so all routers on a machine use the same memory. The copy
is only a cache: if it can't be made or read, the session has private weights, and gives the same results.
"""

import hashlib
import json
import logging
import os
import platform
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from filelock import FileLock

from router_mcp.engines.checksum import checksum
from router_mcp.engines.threads import thread_count
from router_mcp.state import cache_folder, partial_folder

FOLDER = "weights-v1"
# The three models of two releases.
MOST_COPIES = 6
# Packing takes a second or two, so a router that holds the lock for longer than this has been stopped.
LOCK_SECONDS = 15
# A copy is not worth the last of a disk.
SPARED_BYTES = 2**30

_GRAPH, _WEIGHTS, _RECORD = "packed.onnx", "packed.data", "record.json"

logger = logging.getLogger(__name__)


def open_session(graph: Path) -> Any:
    onnxruntime.disable_telemetry_events()
    options = _options(thread_count())
    _share_scratch_memory(options)
    try:
        # The copy was optimised as it was saved.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return _session(_packed_copy(graph), options)
    except Exception as error:  # onnxruntime's errors have no common base
        logger.info("the weights of %s are not shared with other routers: %s", graph.parent, error)
        return _session(graph, _options(thread_count()))


def _options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Whatever matters is raised as well.
    options.log_severity_level = 4
    # The next level is for convolutions, and would tie a saved graph to its processor.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    # Every input has another length, so plans made for one shape would only pile up.
    options.enable_mem_pattern = False
    # Threads spin between the steps of a run, but sleep between runs: an idle router uses no CPU.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


@cache
def _register_arena() -> None:
    kind = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    # The program that we are a part of may have registered one already.
    with suppress(RuntimeError):
        onnxruntime.create_and_register_allocator(
            onnxruntime.OrtMemoryInfo("Cpu", kind, 0, onnxruntime.OrtMemType.DEFAULT), None
        )


def _share_scratch_memory(options: Any) -> None:
    """The models take turns, so one arena for their intermediate results does for all."""
    _register_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")


def _session(graph: Path, options: Any) -> Any:
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _packed_copy(graph: Path) -> Path:
    """Made first if it is missing, damaged, or was made for anything else."""
    # A graph names its constants by their content, so its own file stands for the weights too.
    origin = [hashlib.sha256(graph.read_bytes()).hexdigest(), onnxruntime.__version__, *_processor()]
    folder = cache_folder() / FOLDER / hashlib.sha256(json.dumps(origin).encode()).hexdigest()[:16]
    if not _is_whole(folder, origin):
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Routers that start together must end up with one file, not each with its own.
        with FileLock(folder.parent / f"{graph.parent.name}.lock", timeout=LOCK_SECONDS):
            if not _is_whole(folder, origin):
                shutil.rmtree(folder, ignore_errors=True)
                _make_room(folder.parent)
                _pack(graph, folder, origin)
    with suppress(OSError):
        os.utime(folder)
    return folder / _GRAPH


def _processor() -> list[str]:
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    return [platform.machine(), *extensions.get("found", [])]


def _record(folder: Path, origin: list[str]) -> bytes:
    return json.dumps({"origin": origin} | {name: checksum(folder / name) for name in (_GRAPH, _WEIGHTS)}).encode()


def _is_whole(folder: Path, origin: list[str]) -> bool:
    try:
        return (folder / _RECORD).read_bytes() == _record(folder, origin)
    except OSError:
        return False


def _make_room(copies: Path) -> None:
    """Remove the copies that were used longest ago. What a killed router left of one counts as a copy."""
    newest_first = []
    # Another model's copy may be finished, and so renamed, at this very moment.
    with suppress(FileNotFoundError):
        newest_first = sorted(copies.glob("*/"), key=os.path.getmtime, reverse=True)
    for folder in newest_first[MOST_COPIES - 1 :]:
        shutil.rmtree(folder, ignore_errors=True)
    if shutil.disk_usage(copies).free < SPARED_BYTES:
        raise OSError(f"the disk of {copies} is nearly full")


def _pack(graph: Path, folder: Path, origin: list[str]) -> None:
    with partial_folder(folder) as partial:
        partial.mkdir()
        options = _options(threads=1)
        options.optimized_model_filepath = str(partial / _GRAPH)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", _WEIGHTS)
        options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
        _session(graph, options)
        (partial / _RECORD).write_bytes(_record(partial, origin))
