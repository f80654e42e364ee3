import json

import pytest

TOOLS = [{"name": "get_weather", "description": "The weather in a city."}, {"name": "send_mail"}]


def test_the_built_in_catalog_gives_a_bare_name_or_none(run_module, model_folder):
    assert run_module("router_mcp", "select", "open the sunroof", "--model", model_folder).stdout == "window_control\n"
    assert run_module("router_mcp", "select", "prove Fermat's last theorem", "--model", model_folder).stdout == "none\n"


def test_a_tools_file_as_windows_saves_it(run_module, model_folder, tmp_path):
    text = "// my tools\n" + json.dumps({"tools": TOOLS}, indent=2)
    (file := tmp_path / "tools.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    result = run_module("router_mcp", "select", "rain in Oslo?", "--tools", file, "--json", "--model", model_folder)
    answer = json.loads(result.stdout)
    assert (answer["selected_tool"], answer["decided_by"]) == ("get_weather", "model")


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "tools.json"), ("[{", "line 1"), ('{"a": 1}', "must be a list"), (json.dumps(TOOLS * 2), "both called")],
)
def test_a_bad_tools_file_is_named(run_module, tmp_path, content, message):
    if content:
        (tmp_path / "tools.json").write_text(content)
    result = run_module("router_mcp", "select", "rain?", "--tools", tmp_path / "tools.json", status=2)
    assert "tools.json" in result.stderr
    assert message in result.stderr


def test_an_empty_request_is_bad_usage(run_module):
    assert "empty" in run_module("router_mcp", "select", " ", status=2).stderr


def test_without_network_keywords_answer_and_say_so(run_module, tmp_path):
    result = run_module("router_mcp", "select", "open the sunroof", HF_HUB_OFFLINE=1, HF_HUB_CACHE=tmp_path)
    assert result.stdout == "window_control\n"
    assert "keywords" in result.stderr
    assert "router-mcp pull" in result.stderr
