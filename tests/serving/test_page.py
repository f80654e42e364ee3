"""The page, in a real browser."""

import shutil

from tests.mocks.browser import Browser
from tests.mocks.processes import RouterProcess, eventually, mock, require, tool

MARKUP = "<img src=x onerror=\"document.title='hacked'\">"
TOKEN = "page-token-0123456789"


def test_the_page_shows_servers_searches_selects_and_keeps_text_as_text(tmp_path):
    chromium = require(shutil.which("chromium"), "chromium is not on PATH")
    tools = [tool("get_forecast", f"Weather forecast. {MARKUP}"), tool("get_tides", "Tide tables for a harbour.")]
    servers = {"weather": mock(tools=tools, plain=True), f"broken{MARKUP}": mock(exit="no licence <b>found</b>")}
    with (
        RouterProcess(tmp_path, servers, "--http", "0", "--caution", "0.01", env={"ROUTER_MCP_TOKEN": TOKEN}) as router,
        Browser(chromium, tmp_path / "profile") as page,
    ):
        page.send("Page.navigate", url=router.url)
        eventually(lambda: "needs its token" in page.text("#alert"))
        page.type("#token", TOKEN, enter=True)
        eventually(lambda: "weather\tready\t2" in page.text("#servers") and "<b>found</b>" in page.text("#servers"))
        eventually(lambda: MARKUP in page.text("#catalog"))

        page.type("#search", "HARBOUR tide")
        eventually(lambda: page.text("#found") == "1 of 2 tools")
        assert "get_forecast" not in page.text("#catalog")

        page.type("#request", f"weather forecast {MARKUP}", enter=True)
        eventually(lambda: "weather__get_forecast" in page.text("#verdict"))
        assert "%" in page.text("#candidates")
        eventually(lambda: f"weather forecast {MARKUP}" in page.text("#recent"))

        page.resize(360, 700)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert (page.evaluate("document.title"), page.evaluate("document.images.length")) == ("router-mcp", 0)
        assert not [event for event in page.events if event["method"] == "Runtime.exceptionThrown"]
        sent = [
            event["params"]["request"]["url"] for event in page.events if event["method"] == "Network.requestWillBeSent"
        ]
        assert sent
        assert all(url.startswith((router.url, "data:")) for url in sent)
