"""The page of `--http` and of `router-mcp ui`, in a real browser."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from router_mcp.serving.activity.record import Writer
from tests.mocks.browser import Browser
from tests.mocks.clients import StdioClient, fetch
from tests.mocks.processes import (
    DEADLINE,
    ROUTER,
    RouterProcess,
    command,
    environment,
    eventually,
    mock,
    require,
    tool,
    write_config,
)

MARKUP = "<img src=x onerror=\"document.title='hacked'\">"
TOKEN = "page-token-0123456789"
FORECAST = tool(
    "get_forecast",
    f"Weather forecast. {MARKUP} {'Some words. ' * 30}The very end.",
    title="Tomorrow's sky",
    inputSchema={
        "type": "object",
        "properties": {"city": {"type": "string", "description": f"Where. {MARKUP}"}, "unit": {"enum": ["C", "F"]}},
        "required": ["city"],
    },
)
SERVERS = {
    "weather": mock(tools=[FORECAST, tool("get_tides", "Tide tables for a harbour.")], plain=True),
    "office": mock(tools=[tool("mail", "Send a letter."), tool("op_7", "Does a thing.")], many=120, plain=True),
    f"broken{MARKUP}": mock(exit="no licence <b>found</b>"),
    "absent": {"command": "no-such-program-anywhere", "env": {"PATH": os.pathsep.join(["/a/long/folder"] * 30)}},
}
OPTIONS = {"learn": True, "caution": 0.01}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = require(shutil.which("chromium"), "chromium is not on PATH")
    with Browser(chromium, tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def tab(browser):
    browser.resize(1200, 900)
    browser.events.clear()
    yield browser
    assert browser.heard("Runtime.exceptionThrown") == []
    assert (browser.evaluate("document.title"), browser.evaluate("document.images.length")) == ("router-mcp", 0)
    sent = [each["request"]["url"] for each in browser.heard("Network.requestWillBeSent")]
    assert sent
    assert all(url.startswith(("http://127.0.0.1:", "data:")) and TOKEN not in url for url in sent)


@pytest.fixture(scope="module")
def router(tmp_path_factory):
    folder, env = tmp_path_factory.mktemp("page"), {"ROUTER_MCP_TOKEN": TOKEN}
    with RouterProcess(folder, SERVERS, "--http", "0", router=OPTIONS, env=env) as router:
        yield router


@pytest.fixture
def page(tab, router):
    (router.folder / "state" / "corrections.jsonl").unlink(missing_ok=True)
    tab.open(f"{router.url}/#token={TOKEN}")
    tab.shows("#found", "124 tools")
    return tab


def ask(page, request):
    page.type("#request", request, enter=True)
    page.shows("#asked", f"For “{request}”")
    return page.text("#verdict")


def correct(page, name, *outcome):
    page.type("#right", name, enter=True)
    page.shows("#outcome", *outcome)


def saved(folder):
    file = folder / "state" / "corrections.jsonl"
    rows = map(json.loads, file.read_text().splitlines()) if file.exists() else ()
    return [(row["request"], row["tool"]) for row in rows]


def test_the_token_is_asked_for_once(page, router):
    page.evaluate("sessionStorage.clear()")
    page.open(router.url)
    page.shows("#alert", "needs its token")
    page.type("#token", "wrong", enter=True)
    page.shows("#alert", "not the token")
    page.type("#token", TOKEN, enter=True)
    page.shows("#servers", "weather\n2 tools\nready", "<b>found</b>")
    page.open(router.url)
    page.shows("#servers", "weather")
    assert not page.is_visible("#unlock")


def test_every_tool_can_be_reached_and_opens_to_all_that_it_says(page):
    assert "item_119" not in page.text("#catalog")
    page.click("#catalog-pages button:last-child")
    page.shows("#catalog", "office__item_119")
    page.type("#search", "SKY weather")
    page.shows("#found", "1 of 124 tools")
    page.click("#catalog summary")
    opened = ("The very end.", "city string, required", f"Where. {MARKUP}", "unit any, optional", 'One of "C", "F"')
    page.shows("#catalog", "Tomorrow's sky", *opened)


def test_an_answer_names_its_request_and_shows_its_steps(page):
    assert "weather__get_forecast" in ask(page, f"weather forecast {MARKUP}")
    page.shows("#recent", f"weather forecast {MARKUP}", "by keywords")
    assert ask(page, "Get the tide tables and then send a letter") == "A task in 2 steps"
    page.shows("#candidates", "Step 1", "weather__get_tides", "Step 2", "office__mail")
    page.choose("#subject", "step 2")
    correct(page, "op_7", "for “send a letter”")
    assert "office__op_7" in page.text("#candidates .step:last-child p")
    assert "weather__get_tides" in page.text("#candidates .step:first-child p")


def test_a_late_answer_does_not_replace_a_newer_one(page):
    page.send("Fetch.enable", patterns=[{"urlPattern": "*/v1/select*", "requestStage": "Response"}])
    try:
        page.type("#request", "tide tables", enter=True)
        [slow] = eventually(lambda: page.heard("Fetch.requestPaused"))
        assert page.text("#asked") == "Selecting for “tide tables”…"
        page.type("#request", "send a letter", enter=True)
        [quick] = eventually(lambda: page.heard("Fetch.requestPaused")[1:])
        page.send("Fetch.continueRequest", requestId=quick["requestId"])
        page.shows("#verdict", "office__mail")
    finally:
        page.send("Fetch.disable")

    def ended():
        return [each["requestId"] for end in ("Finished", "Failed") for each in page.heard(f"Network.loading{end}")]

    eventually(lambda: slow["networkId"] in ended())
    assert (page.text("#asked"), "office__mail" in page.text("#verdict")) == ("For “send a letter”:", True)


def test_a_correction_may_be_any_tool_or_none_and_can_be_undone(page, router):
    ask(page, "send the figures")
    page.type("#right", "item_119")
    eventually(lambda: "office__item_119" in page.evaluate("document.getElementById('names').textContent"))
    correct(page, "get_tidez", "did you mean weather__get_tides")
    correct(page, "item_119", "Saved", "This request gets this tool")
    assert page.text("#verdict") == "selected office__item_119 100%, by your correction"
    assert page.evaluate("document.getElementById('right').value") == ""
    correct(page, "None", "This request gets none")
    assert page.text("#verdict") == "no tool fits 100%, by your correction"
    assert saved(router.folder) == [("send the figures", "none")]

    page.shows("#corrections", "“send the figures” → none")
    page.click("#corrections button")
    page.shows("#corrections", "None yet")
    page.shows("#verdict", "by keywords")
    assert (saved(router.folder), page.text("#outcome")) == ([], "")


def test_a_correction_that_would_not_apply_says_so(page, router):
    assert "named in the request" in ask(page, "use get_tides now")
    assert (page.is_visible("#correct"), "can't be corrected" in page.text("#uncorrectable")) == (False, True)

    router.config.write_text("{oops")
    try:
        page.shows("#alert", "line 1")
        ask(page, "send the papers")
        correct(page, "op_7", "This request gets this tool", "not affected while the config can't be read")
        assert "office__op_7" in page.text("#verdict")
    finally:
        write_config(router.folder, SERVERS, OPTIONS)
    page.shows("#corrections", "Similar requests lean towards it")
    eventually(lambda: not page.is_visible("#alert"))


def test_a_server_that_is_down_buries_nothing(page):
    assert "no tool fits" in ask(page, "juggle flaming torches")
    assert len(page.text("#note")) < 160
    assert "/a/long/folder" not in page.shows("#servers", "no-such-program-anywhere was not found") + page.text("#note")
    page.click("#servers .item:last-child summary")
    page.shows("#servers", "/a/long/folder")


def test_at_360_pixels_no_name_is_broken_and_nothing_sticks_out(page):
    page.resize(360, 700)
    ask(page, "weather forecast")
    page.click("#candidates summary")
    page.shows("#candidates", "The very end.")
    page.shows("#recent", "weather__get_forecast")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    names = "[...document.querySelectorAll('.line code')].filter((each) => each.innerText.length < 25)"
    assert max(page.evaluate(f"{names}.map((each) => each.getClientRects().length)")) == 1
    tall = "[...document.querySelectorAll('.line .badge')].map((each) => each.offsetHeight)"
    assert max(page.evaluate(tall)) < 30


def test_a_router_that_is_frozen_or_stopped_looks_so_and_no_old_request_is_corrected(tab, tmp_path):
    servers = {"office": SERVERS["office"]}
    with RouterProcess(tmp_path, servers, "--http", "0", router=OPTIONS) as first:
        url = first.url
        tab.open(url)
        tab.shows("#servers", "ready")
        ask(tab, "send a letter")
        tab.type("#right", "office__op_7")
        first.process.send_signal(signal.SIGSTOP)
        try:
            tab.shows("#alert", "does not answer")
            assert "ready" not in tab.shows("#servers", "unknown")
        finally:
            first.process.send_signal(signal.SIGCONT)
        tab.shows("#servers", "ready")
    tab.type("#request", "something else", enter=True)
    tab.shows("#verdict", "can't be reached")
    tab.shows("#servers", "unknown")
    with RouterProcess(tmp_path, servers, "--http", url.rpartition(":")[2], router=OPTIONS):
        tab.shows("#servers", "ready")
        assert (tab.text("#asked"), tab.text("#verdict")) == ("No answer for “something else”.", "")
        assert not tab.is_visible("#alert")
        assert not tab.is_visible("#correct")
        ask(tab, "send it")
        assert tab.evaluate("document.getElementById('right').value") == ""
    assert saved(tmp_path) == []


@contextlib.contextmanager
def ui(folder):
    with subprocess.Popen([*ROUTER, "ui", "--no-browser"], env=environment(folder), stdout=subprocess.PIPE) as process:
        try:
            yield process, process.stdout.readline().decode().split()[-1]
        finally:
            # Not SIGINT, which a test run in the background ignores, and so would its children.
            process.terminate()
        assert process.wait(DEADLINE) == 0


def test_ui_shows_the_routers_of_the_installed_clients(tab, tmp_path):
    for client, key in (("cursor", "office"), ("windsurf", "weather")):
        theirs = write_config(tmp_path / client, {key: SERVERS[key]})
        done = command(tmp_path, "install", client, "--config", theirs, env={"HOME": str(tmp_path)})
        assert done.returncode == 0, done.stderr
    [installed] = (tmp_path / "state" / "clients").glob("cursor-*/servers.json")
    installed.write_text(json.dumps({**json.loads(installed.read_text()), "router": OPTIONS}))

    with StdioClient(tmp_path, installed) as cursor, ui(tmp_path) as (process, address):
        cursor.wait_for("office")
        cursor.select("send a letter")
        cursor.call("office__mail")
        tab.open(address)
        assert fetch(address.partition("#")[0] + "page/status")[0] == 401
        tab.shows("#servers", "Cursor", f"process {cursor.process.pid}", "office\n122 tools\nready", "not running")
        tab.shows("#recent", "“send a letter”", "office__mail", "Cursor")

        ask(tab, "send a letter")
        correct(tab, "none", "Saved")
        assert cursor.select("Send a letter!")["selected_tool"] == "none"

        # No router has listed these tools, so their server is started, but only until it has.
        tab.choose("#setup", "Windsurf")
        tab.shows("#catalog", "weather__get_tides")
        eventually(lambda: not any("upstream.py" in str(each.info) for each in children_of(process.pid)))
        assert "weather__get_tides" in ask(tab, "tide tables")
        assert '"learn": true' in tab.shows("#uncorrectable", "To correct")

        tab.shows("#recent", "by your correction")
        tab.click("#erase")
        tab.shows("#recent", "None yet")

        cursor.process.send_signal(signal.SIGSTOP)
        try:
            [report] = (tmp_path / "state" / "activity").glob("*/router.json")
            eventually(lambda: os.utime(report, (time.time() - 60,) * 2) or "not answering" in tab.text("#servers"))
            assert "ready" not in tab.text("#servers")
        finally:
            cursor.process.kill()
        eventually(lambda: tab.text("#servers").count("not running") == 2)


def children_of(pid):
    return [each for each in psutil.process_iter(["ppid", "cmdline"]) if each.info["ppid"] == pid]


def test_progress_and_doubt_are_told_in_words(tab, tmp_path, monkeypatch):
    """This process stands in for a router that has a model."""
    monkeypatch.setenv("ROUTER_MCP_HOME", str(tmp_path / "state"))
    model = {"state": "ready", "progress": (3, 10)}
    report = {"pid": 1, "files": [str(write_config(tmp_path, {}))], "mode": "select", "model": model, "servers": []}
    guess = {"selected_tool": "a__b", "status": "selected", "confidence": 0.3, "decided_by": "retrieval"}
    (writer := Writer()).write(report, [{"kind": "selection", "time": time.time(), "milliseconds": 5, **guess}])
    with ui(tmp_path) as (_, address):
        tab.open(address)
        tab.shows("#recent", "a guess", "30%", "by the multilingual model alone")
        eventually(lambda: writer.write(report, []) or "indexing tools: 3 of 10" in tab.text("#servers"))
    writer.withdraw()
