"""Counts what the router does, in Prometheus's text format."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate

from router_mcp.selection.result import Selection
from router_mcp.upstreams.fleet import Fleet

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BOUNDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0, 120.0)

Sample = tuple[str, Mapping[str, str], float]
"""The suffix of the name, the labels and the value."""


class _Histogram:
    def __init__(self) -> None:
        self._counts = [0] * (len(_BOUNDS) + 1)
        self._sum = 0.0

    def add(self, seconds: float) -> None:
        self._counts[bisect_left(_BOUNDS, seconds)] += 1
        self._sum += seconds

    def samples(self) -> list[Sample]:
        bounds = [*map(str, _BOUNDS), "+Inf"]
        buckets = [("_bucket", {"le": le}, count) for le, count in zip(bounds, accumulate(self._counts), strict=True)]
        return [*buckets, ("_sum", {}, self._sum), ("_count", {}, sum(self._counts))]


class Metrics:
    def __init__(self) -> None:
        self._calls: Counter[tuple[str, str]] = Counter()
        self._selections: Counter[tuple[str, str]] = Counter()
        self._call_seconds = _Histogram()
        self._selection_seconds = _Histogram()

    def count_call(self, server: str, outcome: str, seconds: float) -> None:
        self._calls[server, outcome] += 1
        self._call_seconds.add(seconds)

    def count_selection(self, selection: Selection, seconds: float) -> None:
        self._selections[selection.status, selection.decided_by] += 1
        self._selection_seconds.add(seconds)

    def render(self, fleet: Fleet, *, model_ready: bool) -> str:
        servers = [({"server": key}, each) for key, each in fleet.upstreams.items() if each.state != "skipped"]
        calls = _counted(self._calls, "server", "outcome")
        selections = _counted(self._selections, "status", "decided_by")
        up = [("", labels, int(each.state == "ready")) for labels, each in servers]
        restarts = [("", labels, max(each.connections - 1, 0)) for labels, each in servers]
        tools = [("", labels, len(fleet.catalog.by_server[each.key])) for labels, each in servers]
        return "".join(
            (
                _family("calls_total", "counter", "Requests forwarded to upstreams.", calls),
                _family("call_seconds", "histogram", "Time of a forwarded request.", self._call_seconds.samples()),
                _family("selections_total", "counter", "Selections made.", selections),
                _family("selection_seconds", "histogram", "Time of a selection.", self._selection_seconds.samples()),
                _family("upstream_up", "gauge", "Whether the upstream is connected.", up),
                _family("upstream_restarts_total", "counter", "Connections after the first.", restarts),
                _family("tools", "gauge", "Tools in the catalog.", tools),
                _family("model_ready", "gauge", "Whether the model is loaded.", [("", {}, int(model_ready))]),
            )
        )


def _counted(counts: Counter[tuple[str, str]], *names: str) -> list[Sample]:
    return [("", dict(zip(names, values, strict=True)), count) for values, count in sorted(counts.items())]


def _family(name: str, kind: str, meaning: str, samples: Iterable[Sample]) -> str:
    lines = [f"# HELP router_mcp_{name} {meaning}", f"# TYPE router_mcp_{name} {kind}"]
    for suffix, labels, value in samples:
        pairs = ",".join(f'{label}="{_escape(text)}"' for label, text in labels.items())
        lines.append(f"router_mcp_{name}{suffix}{{{pairs}}} {value}" if pairs else f"router_mcp_{name}{suffix} {value}")
    return "\n".join(lines) + "\n"


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
