"""The results of `bench.edge` as JSON, a table and plots."""

import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bench.targets import Target, targets_table
from evaluation.plots import save
from evaluation.tables import markdown, percent
from router_mcp.state import write_atomically

DEFAULT, PLAIN = "onnx-int8", "llama.cpp-Q8_0-plain"
TARGET_TOOLS, TARGET_RATIO = 255, 1 / 8
MOST_OVER_PRODUCTS = 1.5


def targets(result: dict[str, Any]) -> list[Target]:
    rows, found = {(row["engine"], row["tools"]): row for row in result["rows"]}, []
    ours, plain = rows.get((DEFAULT, TARGET_TOOLS)), rows.get((PLAIN, TARGET_TOOLS))
    if ours:
        what = f"warm selection at {TARGET_TOOLS} tools against its matrix products, ms"
        found.append(Target(what, ours["warm_ms"]["p50"], ours["products_ms"], MOST_OVER_PRODUCTS))
    if ours and plain and plain["prompt_reading_ms"]:
        what = f"warm selection at {TARGET_TOOLS} tools against reading the plain prompt, ms"
        found.append(Target(what, ours["warm_ms"]["p50"], plain["prompt_reading_ms"], TARGET_RATIO))
    for (engine, size), row in rows.items() if "profile" in result else ():
        if engine == DEFAULT:
            found.append(
                Target(f"peak MB at {size:,} tools", row["peak_memory_mb"], None, result["profile"]["memory_mb"])
            )
    return found


def _text(result: dict[str, Any]) -> str:
    hardware, rows = result["hardware"], result["rows"]
    parts = [f"{hardware['processor']} ({', '.join(hardware['features'])}), {result['threads']} threads."]
    if profile := result.get("profile"):
        elsewhere = "" if profile["on_its_hardware"] else ", run on other hardware: these are not that device's figures"
        parts.append(f"Profile {profile['name']}{elsewhere}.")
    table: list[list[object]] = [
        [
            *("engine", "tools", "load ms", "cold p50", "cold p95", "warm p50", "warm p95"),
            *("tokens/s", "CPU %", "peak MB", "disk MB", "read %", "right %"),
        ]
    ]
    for row in rows:
        times = (row[kind][share] for kind in ("cold_ms", "warm_ms") for share in ("p50", "p95"))
        rest = (row[key] for key in ("tokens_per_second", "cpu_percent", "peak_memory_mb", "disk_mb"))
        shares = map(percent, (row["small_model_share"], row["accuracy"]))
        table.append([row["engine"], *map(round, (row["tools"], row["load_ms"], *times, *rest)), *shares])
    parts.append(markdown(table))
    notes = [
        f"- {row['tools']:,} tools: the first index took {row['index_ms'] / 1000:.1f} s. A warm selection is "
        f"{row['warm_ms']['p50'] / row['products_ms']:.1f} times its matrix products ({row['products_ms']:.1f} ms)."
        for row in rows
        if "products_ms" in row
    ]
    notes += [f'- {name} was not run: install the extra "[llama]".' for name in result["not_run"]]
    return "\n\n".join([*parts, "\n".join(notes), *([targets_table(found)] if (found := targets(result)) else [])])


def _plot(path: Path, rows: list[dict[str, Any]]) -> None:
    figure = Figure((13, 4), layout="constrained")
    warm, cold, memory = figure.subplots(1, 3)
    for engine in dict.fromkeys(row["engine"] for row in rows):
        own = [row for row in rows if row["engine"] == engine]
        sizes = [row["tools"] for row in own]
        warm.plot(sizes, [row["warm_ms"]["p50"] for row in own], marker="o", label=engine)
        cold.plot(sizes, [row["cold_ms"]["p50"] for row in own], marker="o")
        memory.plot(sizes, [row["peak_memory_mb"] for row in own], marker="o")
    for axes, label in ((warm, "warm selection, ms"), (cold, "cold selection, ms"), (memory, "peak memory, MB")):
        axes.set(xscale="log", xlabel="tools", ylabel=label, ylim=(0, None))
        axes.set_xticks(ticks := sorted({row["tools"] for row in rows}), [f"{size:,}" for size in ticks])
        axes.minorticks_off()
    figure.legend(loc="outside upper center", ncols=5)
    save(figure, path)


def write(out: Path, result: dict[str, Any]) -> str:
    write_atomically(out / "edge.json", json.dumps(result, indent=2) + "\n", mode=0o644)
    write_atomically(out / "edge.md", (text := _text(result)) + "\n", mode=0o644)
    if result["rows"]:
        _plot(out / "edge.png", result["rows"])
    return text
