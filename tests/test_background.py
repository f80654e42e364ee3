import time

from router_mcp import Tool, background
from router_mcp.background import BackgroundRouter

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


def test_a_large_new_catalog_is_indexed_in_the_background(model_folder, monkeypatch):
    monkeypatch.setattr(background, "MOST_NEW_TOOLS", 1)
    router = BackgroundRouter(model_folder)
    assert "2 tools are still being indexed" in router.select("weather in Oslo", TOOLS).note
    assert answered_by_model(router)


def answered_by_model(router):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        if router.select("weather in Oslo", TOOLS).decided_by == "model":
            return True
        time.sleep(0.05)
    return False
