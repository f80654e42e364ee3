"""The tools and routes of 0.2.0 take what they took, and their answers have the fields that they had."""

import json

import pytest

from tests.mocks.clients import HttpClient, StdioClient, fetch
from tests.mocks.processes import RouterProcess, mock
from tests.upgrade.frozen import frozen, losses

TOOLS, ANSWERS = frozen("tools.json"), frozen("answers.json")


def fields(value):
    """Its keys and types. Of a list, only the first item's."""
    if isinstance(value, dict):
        return {key: fields(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return {"first": fields(value[0])} if value else {}
    return "number" if type(value) in (int, float) else type(value).__name__


@pytest.mark.parametrize("mode", TOOLS["modes"])
def test_each_mode_offers_its_tools_with_their_arguments(mode, tmp_path, http_server):
    options = {"propose": {"url": http_server(lambda request: (404, {}, b""))}}
    with StdioClient(tmp_path, {}, "--mode", mode, router=options) as client:
        offered = client.offered()
    for name in TOOLS["modes"][mode]:
        old, new = TOOLS["tools"][name], offered[name]
        assert losses(old["inputSchema"]["properties"], new["inputSchema"]["properties"], name) == []
        assert set(new["inputSchema"].get("required", ())) <= set(old["inputSchema"].get("required", ()))
        assert new["annotations"]["readOnlyHint"] == old["readOnlyHint"]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    servers = {"notes": mock(plain=True, tools=frozen("notes_tools.json"))}
    with RouterProcess(tmp_path_factory.mktemp("answers"), servers, "--http", 0, router={"learn": True}) as router:
        HttpClient(router.url).wait_for("notes")
        HttpClient(router.url).select("read one note")
        yield router.url


@pytest.mark.parametrize("call", ANSWERS["calls"], ids=lambda call: call["tool"])
def test_a_tools_answer_keeps_its_fields(url, call):
    answer = HttpClient(url).own(call["tool"], **call["arguments"])["structuredContent"]
    assert losses(fields(call["answer"]), fields(answer)) == []


@pytest.mark.parametrize("route", ANSWERS["routes"], ids=lambda route: route["path"])
def test_a_route_keeps_its_status_and_fields(url, route):
    status, text = fetch(url + route["path"], route["body"], Content_Type="application/json")
    assert status == route["status"], text
    if route["answer"]:
        assert losses(fields(route["answer"]), fields(json.loads(text))) == []


def test_the_metrics_keep_their_names_and_types(url):
    assert set(ANSWERS["metrics"]) <= set(fetch(f"{url}/metrics")[1].splitlines())
