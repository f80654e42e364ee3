"""Counts what the router does, in Prometheus's text format."""

import re
from collections.abc import Mapping
from functools import cached_property

from router_mcp.selection.result import Selection
from router_mcp.upstreams.fleet import Fleet

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BOUNDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0, 120.0)
# Control characters, line separators, marks of direction and lone surrogates. The format itself escapes a line feed.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

Sample = tuple[str, Mapping[str, str], float]
"""The suffix of a name, the labels and the value. Kept for programs that import it."""


class _First(str):
    """A label that is written first. The library sorts labels by name, and users' scripts match the text."""

    def __lt__(self, other: str) -> bool:
        return True

    def __gt__(self, other: str) -> bool:
        return False


class _Instruments:
    def __init__(self) -> None:
        from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

        disable_created_metrics()
        self.registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"router_mcp_{name}", meaning, labels, registry=self.registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"router_mcp_{name}", meaning, labels, registry=self.registry)

        def histogram(name: str, meaning: str) -> Histogram:
            return Histogram(f"router_mcp_{name}", meaning, buckets=_BOUNDS, registry=self.registry)

        self.calls = counter("calls_total", "Requests forwarded to upstreams.", _First("server"), "outcome")
        self.call_seconds = histogram("call_seconds", "Time of a forwarded request.")
        self.selections = counter("selections_total", "Selections made.", _First("status"), "decided_by")
        self.selection_seconds = histogram("selection_seconds", "Time of a selection.")
        self.up = gauge("upstream_up", "Whether the upstream is connected.", "server")
        self.restarts = counter("upstream_restarts_total", "Connections after the first.", "server")
        self.tools = gauge("tools", "Tools in the catalog.", "server")
        self.model_ready = gauge("model_ready", "Whether the model is loaded.")


class Metrics:
    @cached_property
    def _instruments(self) -> _Instruments:
        """Made on first use, so that the handshake doesn't wait for the library's import."""
        return _Instruments()

    def count_call(self, server: str, outcome: str, seconds: float) -> None:
        self._instruments.calls.labels(_spelled_out(server), outcome).inc()
        self._instruments.call_seconds.observe(seconds)

    def count_selection(self, selection: Selection, seconds: float) -> None:
        self._instruments.selections.labels(selection.status, selection.decided_by).inc()
        self._instruments.selection_seconds.observe(seconds)

    def render(self, fleet: Fleet, *, model_ready: bool) -> str:
        from prometheus_client import generate_latest

        instruments = self._instruments
        # These are read off the fleet anew, so a server that has left the config leaves them too.
        for of_servers in (instruments.up, instruments.restarts, instruments.tools):
            of_servers.clear()
        for key, upstream in fleet.upstreams.items():
            if upstream.state != "skipped":
                server = _spelled_out(key)
                instruments.up.labels(server).set(upstream.state == "ready")
                instruments.restarts.labels(server).inc(max(upstream.connections - 1, 0))
                instruments.tools.labels(server).set(len(fleet.catalog.by_server[key]))
        instruments.model_ready.set(model_ready)
        return generate_latest(instruments.registry).decode()


def _spelled_out(server: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], server)
