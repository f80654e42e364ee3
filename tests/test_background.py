import threading
import time

import pytest

from router_mcp import Router, Tool, background
from router_mcp.background import BackgroundRouter
from router_mcp.indexer import Budget, Cancelled, Indexer
from router_mcp.release.load import load_models
from tests.mocks.processes import eventually

TOOLS = (Tool("get_weather", "The weather in a city."), Tool("send_mail", "Send an email."))


def test_a_model_on_disk_answers_the_first_request(model_folder):
    router = BackgroundRouter(model_folder)
    assert router.select("weather in Oslo", TOOLS).decided_by == "model"
    assert (router.state, router.problem) == ("ready", None)


def test_keywords_stand_in_for_a_missing_model_until_it_appears(model_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(background, "RETRY_SECONDS", 0)
    router = BackgroundRouter(tmp_path / "model")
    selection = router.select("weather in a city", TOOLS)
    assert (selection.selected_tool, selection.decided_by, router.state) == ("get_weather", "keywords", "failed")
    assert "router-mcp pull" in selection.note

    (tmp_path / "model").symlink_to(model_folder)
    assert answered_by_model(router)


def test_a_selection_encodes_its_own_best_candidates_and_leaves_the_rest(model_folder, monkeypatch):
    monkeypatch.setattr(background, "MOST_NEW_TOOLS", 1)
    router = BackgroundRouter(model_folder)
    first = router.select("weather in Oslo", TOOLS)
    assert (first.selected_tool, first.decided_by, first.to_dict()["provisional"]) == ("get_weather", "model", True)
    assert "2 tools are still being indexed" in first.note
    assert [candidate.name for candidate in first.candidates] == ["get_weather"]
    # Nothing asks for the other tool, so only the background can have encoded it.
    encoder = load_models(model_folder).encoder("en")
    assert eventually(lambda: encoder.missing(TOOLS) == 0)
    final = router.select("weather in Oslo", TOOLS)
    assert (final.provisional, final.note, len(final.candidates)) == (False, None, 2)


def test_a_cancelled_selection_encodes_nothing(model_folder):
    router, cancelled = Router.load(model_folder), threading.Event()
    cancelled.set()
    with pytest.raises(Cancelled):
        router.select("weather in Oslo", TOOLS, budget=Budget(float("inf"), 64, cancelled))
    assert router.unindexed(TOOLS) == 2


def test_indexing_reports_progress_stops_when_told_and_is_shared(model_folder):
    tools = tuple(Tool(f"read_{number}", f"Read the sensor number {number}.") for number in range(10))
    first, stop, seen = Router.load(model_folder), threading.Event(), []
    first.index(tools, stop, lambda *progress: (seen.append(progress), stop.set()))
    second = Router.load(model_folder)
    assert (seen, second.unindexed(tools)) == ([(4, 10)], 6)
    second.index(tools, progress=lambda *progress: seen.append(progress))
    assert seen[1:] == [(8, 10), (10, 10)]


def test_indexing_gives_way_to_a_selection():
    indexer, resumed = Indexer(None), threading.Event()
    with indexer.selecting():
        threading.Thread(target=lambda: (indexer.give_way(), resumed.set())).start()
        assert not resumed.wait(0.2)
    assert resumed.wait(60)


def answered_by_model(router):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        if router.select("weather in Oslo", TOOLS).decided_by == "model":
            return True
        time.sleep(0.05)
    return False
