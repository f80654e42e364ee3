from types import SimpleNamespace

from prometheus_client.parser import text_string_to_metric_families

from router_mcp.serving.metrics import Metrics
from tests.mocks.clients import StdioClient
from tests.mocks.processes import mock


def fleet_of(**states):
    upstreams = {key: SimpleNamespace(key=key, state=state, connections=3) for key, state in states.items()}
    return SimpleNamespace(upstreams=upstreams, catalog=SimpleNamespace(by_server=dict.fromkeys(states, "ab")))


def samples(text):
    families = text_string_to_metric_families(text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_counts_add_up_and_the_servers_are_those_of_the_moment():
    metrics = Metrics()
    metrics.count_call("git", "ok", 0.005)
    metrics.count_call("git", "ok", 2.0)
    metrics.count_selection(SimpleNamespace(status="none", decided_by="model"), 0.2)
    metrics.render(fleet_of(git="down", gone="ready"), model_ready=False)
    found = samples(metrics.render(fleet_of(git="ready", off="skipped"), model_ready=True))
    assert {key: value for key, value in found.items() if not key[0].endswith("_bucket")} == {
        ("router_mcp_calls_total", "git", "ok"): 2,
        ("router_mcp_call_seconds_count",): 2,
        ("router_mcp_call_seconds_sum",): 2.005,
        ("router_mcp_selections_total", "none", "model"): 1,
        ("router_mcp_selection_seconds_count",): 1,
        ("router_mcp_selection_seconds_sum",): 0.2,
        ("router_mcp_upstream_up", "git"): 1,
        ("router_mcp_upstream_restarts_total", "git"): 2,
        ("router_mcp_tools", "git"): 2,
        ("router_mcp_model_ready",): 1,
    }
    assert [found["router_mcp_call_seconds_bucket", le] for le in ("0.001", "0.005", "1.0", "5.0")] == [0, 1, 1, 2]


def test_a_servers_name_stays_text():
    metrics, name = Metrics(), '天气\u3000"\\\n\r\x00\x1b[2J\x85\u2028\u202e\ud83d'
    metrics.count_call(name, "ok", 0.1)
    text = metrics.render(fleet_of(**{name: "ready"}), model_ready=True)
    assert text.replace("\n", "").replace("\u3000", "").isprintable()
    spelled_out = '天气\u3000"\\\n' + r"\r\x00\x1b[2J\x85\u2028\u202e\ud83d"
    assert samples(text)["router_mcp_calls_total", spelled_out, "ok"] == 1
    assert samples(text)["router_mcp_upstream_up", spelled_out] == 1


def test_the_handshake_does_not_wait_for_the_library(tmp_path):
    with StdioClient(tmp_path, {"one": mock()}, env={"PYTHONPROFILEIMPORTTIME": "1"}) as client:
        client.offered()
        assert "prometheus_client" not in client.log
        client.about("one")
        assert "prometheus_client" in client.log
