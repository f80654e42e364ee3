"""The pictures of reports."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from router_mcp.state import write_atomically

Report = Mapping[str, Any]
# More can't be read. report.json has the whole matrix.
MOST_LABELS = 40
# A bin with fewer rows is mostly noise.
FEWEST_IN_A_BIN = 5

# A "$" in a tool's name is text.
matplotlib.rcParams["text.parse_math"] = False


def save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the font has no Chinese
        figure.savefig(content := io.BytesIO(), format="png", dpi=90)
    write_atomically(path, content.getvalue(), mode=0o644)


def confusion(path: Path, report: Report) -> None:
    matrix, names = np.array(report["confusion"]), list(report["per_tool"])
    kept = np.sort(np.argsort(-(matrix.sum(axis=0) + matrix.sum(axis=1)), kind="stable")[:MOST_LABELS])
    shares = (matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1))[np.ix_(kept, kept)]
    figure = Figure((10, 9), layout="constrained")
    axes, labels = figure.subplots(), [names[at][-32:] for at in kept]
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), shrink=0.6, label="share of the row")
    axes.set_xticks(range(len(kept)), labels, rotation=90, fontsize=8)
    axes.set_yticks(range(len(kept)), labels, fontsize=8)
    axes.set(xlabel="answered", ylabel="right answer", title=f"exact match {report['exact_match']:.1%}")
    save(figure, path)


def overview(path: Path, reports: Mapping[str, Report]) -> None:
    figure = Figure((13, 4), layout="constrained")
    kinds, sizes, calibration = figure.subplots(1, 3)
    calibration.plot([0, 1], [0, 1], color="grey", linestyle=":")
    width = 0.8 / len(reports)
    for place, (name, report) in enumerate(reports.items()):
        by_kind = {"all": report["exact_match"], "none": (report["none"] or {}).get("recall"), "rare": report["rare"]}
        for axes, values in ((kinds, by_kind), (sizes, report["by_tools_offered"])):
            shown = {label: value for label, value in values.items() if value is not None}
            axes.bar(np.arange(len(shown)) - 0.4 + width * (place + 0.5), list(shown.values()), width, label=name)
            axes.set_xticks(range(len(shown)), list(shown))
        bins = [each for each in report["calibration"] if each["rows"] >= FEWEST_IN_A_BIN]
        calibration.plot([each["confidence"] for each in bins], [each["accuracy"] for each in bins], marker="o")
    kinds.set(ylim=(0, 1), ylabel="exact match", xlabel="rows")
    sizes.set(ylim=(0, 1), ylabel="exact match", xlabel="tools offered")
    calibration.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence", ylabel="exact match")
    if len(reports) > 1:
        figure.legend(*kinds.get_legend_handles_labels(), loc="outside upper center", ncols=len(reports))
    save(figure, path)
