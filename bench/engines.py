"""One engine at one size of catalog, in a process of its own. `bench.edge` starts it, and reads its JSON."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import psutil

from bench.targets import percentile_95
from data.formats import Row, read_suite
from data.offers import offers
from router_mcp import Router, Tool, Turn
from router_mcp.release.load import block_prompt, load_models
from router_mcp.release.manifest import read_manifest
from router_mcp.selection.calibration import with_own_model
from router_mcp.selection.models.small_model import Scorer, Scores
from training.machine import peak_memory_mb

Result = TypeVar("Result")


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), 1000 * (time.perf_counter() - start)


def _percentiles(times: Sequence[float]) -> dict[str, float]:
    return {"p50": statistics.median(times), "p95": percentile_95(times)}


class _Watched:
    """Notes what the small model was asked, and how long it took."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.asked: list[tuple[str, Sequence[Turn], Sequence[Tool]]] = []
        self.milliseconds = 0.0

    def warm(self, tool: Tool) -> bool:
        return self.scorer.warm(tool)

    def score(self, request: str, history: Sequence[Turn], shortlist: Sequence[Tool]) -> Scores:
        self.asked.append((request, history, shortlist))
        scores, taken = _timed(lambda: self.scorer.score(request, history, shortlist))
        self.milliseconds += taken
        return scores


def _load(folder: Path, layout: str, gguf: str) -> tuple[Router, _Watched]:
    scorer: Scorer | None = None
    if layout == "plain":
        from router_mcp.engines.llama_plain import LlamaPlain

        scorer = LlamaPlain(Path(gguf))
    elif gguf:
        from router_mcp.engines.llama_blocks import LlamaBlocks

        scorer = LlamaBlocks(Path(gguf), block_prompt(folder / "small_model"))
    models, calibration = load_models(folder, small_model=scorer), read_manifest(folder).calibration
    models.small_model = watched = _Watched(models.small_model)
    return Router(with_own_model(calibration) if layout == "plain" else calibration, models), watched


def measure(folder: Path, suite: Path, layout: str, gguf: str) -> dict[str, Any]:
    """Cold is each request's first time, when its shortlist's blocks may be unread; warm is its second."""
    asked: list[tuple[Row, tuple[Tool, ...]]] = list(offers(read_suite(suite)))
    (router, watched), load_ms = _timed(lambda: _load(folder, layout, gguf))
    tools, prompt = asked[0][1], block_prompt(folder / "small_model")
    _, index_ms = _timed(lambda: router.select("start the index", tools))
    cold: list[float] = []
    warm: list[float] = []
    model, reading, tokens, right = [], [], [], 0
    scorer: Any = watched.scorer
    (process := psutil.Process()).cpu_percent()
    for row, _ in asked:
        for times in (cold, warm):
            watched.asked, watched.milliseconds = [], 0.0
            selection, taken = _timed(partial(router.select, row.request, tools))
            times.append(taken)
        right += selection.selected_tool in row.right
        if layout == "plain":
            read = [scorer.prompt(*each) for each in watched.asked]
            reading += [_timed(partial(scorer.read_prompt, each))[1] for each in read]
        else:
            read = [
                prompt.question(request, history, list(map(prompt.block, shortlist))).tokens
                for request, history, shortlist in watched.asked
            ]
        tokens.append(sum(map(len, read)))
        model += [watched.milliseconds] if read else []
    return {
        "load_ms": load_ms,
        "index_ms": index_ms,
        "cold_ms": _percentiles(cold),
        "warm_ms": _percentiles(warm),
        # The next five are about the requests that the small model read.
        "small_model_share": len(model) / len(asked),
        "small_model_ms": statistics.median(model or [0]),
        "prompt_reading_ms": statistics.median(reading) if reading else None,
        "tokens": statistics.median([each for each in tokens if each] or [0]),
        "tokens_per_second": 1000 * sum(tokens) / sum(model) if model else 0,
        "tokens_read": tokens,
        "cpu_percent": process.cpu_percent(),
        "peak_memory_mb": peak_memory_mb(),
        "accuracy": right / len(asked),
        "requests": len(asked),
    }


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:5])))
