"""One model's report on one dataset: its figures, every prediction, and plots."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from data.formats import Suite
from data.generation.rows import BANDS, RARE_TOOLS
from data.metrics import CALIBRATION_BINS, INVALID, Prediction, calibration_error
from evaluation import plots
from router_mcp.errors import InputError
from router_mcp.selection.inputs import NONE
from router_mcp.state import write_atomically

FORMAT_VERSION = 1
REPORT, PREDICTIONS = "report.json", "predictions.jsonl"


def _mean(flags: Sequence[float]) -> float | None:
    return round(fmean(flags), 4) if flags else None


def _band(count: int) -> tuple[int, str]:
    most = max(BANDS)[1]
    return next(((low, f"{low}-{high}") for low, high in BANDS if count <= high), (most + 1, f"over {most}"))


def _name(suite: Suite, key: str) -> str:
    """A dataset's ids number the wordings of a tool, which are one tool in a report."""
    return suite.tools[key].name if key in suite.tools and suite.rows[0].closed else key


def make_report(suite: Suite, predictions: Sequence[Prediction]) -> dict[str, Any]:
    chosen = [_name(suite, each.selected) for each in predictions]
    wanted = [name if p.is_right else _name(suite, p.row.answer) for p, name in zip(predictions, chosen, strict=True)]
    labels = sorted({*wanted, *chosen}, key=lambda name: (name == INVALID, name == NONE, name))
    precision, recall, f1, support = precision_recall_fscore_support(wanted, chosen, labels=labels, zero_division=0)
    per_tool = {
        name: {"precision": p, "recall": r, "f1": f, "rows": int(count)}
        for name, p, r, f, count in zip(
            labels, *(a.round(4).tolist() for a in (precision, recall, f1, support)), strict=True
        )
    }
    bands, bins = defaultdict(list), defaultdict(list)
    for each in predictions:
        bands[_band(len(suite.offered(each.row)))].append(each.is_right)
        if each.confidence is not None:
            bins[min(int(each.confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)].append(each)
    rare = [
        p.is_right for p, name in zip(predictions, wanted, strict=True) if name in RARE_TOOLS or p.row.subset == "rare"
    ]
    return {
        "rows": len(predictions),
        "exact_match": _mean([each.is_right for each in predictions]),
        "invalid": _mean([each.selected == INVALID for each in predictions]),
        "answerable": _mean([any(key in (*suite.offered(p.row), NONE) for key in p.row.right) for p in predictions]),
        "macro_f1": _mean([figures["f1"] for figures in per_tool.values() if figures["rows"]]),
        "none": per_tool.get(NONE),
        "rare": _mean(rare),
        "by_tools_offered": {name: _mean(flags) for (_, name), flags in sorted(bands.items())},
        "calibration_error": calibration_error(predictions),
        "calibration": [
            {
                "confidence": _mean([p.confidence or 0 for p in each]),
                "accuracy": _mean([p.is_right for p in each]),
                "rows": len(each),
            }
            for _, each in sorted(bins.items())
        ],
        "per_tool": per_tool,
        "confusion": confusion_matrix(wanted, chosen, labels=labels).tolist(),
    }


def write_report(out: Path, suite: Suite, predictions: Sequence[Prediction], facts: dict[str, Any]) -> dict[str, Any]:
    report = {"format_version": FORMAT_VERSION, **facts, **make_report(suite, predictions)}
    lines: Iterable[dict[str, Any]] = (
        {"id": p.row.id, "user_request": p.row.request, "answer": _name(suite, p.row.answer)}
        | {"selected": _name(suite, p.selected), "right": p.is_right, "confidence": p.confidence, "text": p.text}
        for p in predictions
    )
    write_atomically(out / PREDICTIONS, "".join(json.dumps(line) + "\n" for line in lines), mode=0o644)
    plots.confusion(out / "confusion.png", report)
    plots.overview(out / "overview.png", {"": report})
    write_atomically(out / REPORT, json.dumps(report) + "\n", mode=0o644)
    return report


def read_report(folder: Path) -> tuple[dict[str, Any], list[bool]]:
    """A report, and whether each row was answered rightly."""
    try:
        lines = (folder / PREDICTIONS).read_bytes().splitlines()
        return json.loads((folder / REPORT).read_bytes()), [json.loads(line)["right"] for line in lines]
    except (OSError, ValueError, LookupError) as error:
        raise InputError(f"{folder} holds no whole report; delete it, and run the command again") from error
