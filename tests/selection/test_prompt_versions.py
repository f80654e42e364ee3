"""A release is trained on exact tokens, so what a prompt version gives must never change. Add a version instead."""

import json
import shutil
from pathlib import Path

import pytest

from router_mcp import Tool, Turn
from router_mcp.release.load import block_prompt, encoder_prompt
from router_mcp.selection.models.plain import plain_messages
from router_mcp.selection.text import PROMPT_VERSION
from tests.upgrade.frozen import FROZEN

PINNED = json.loads(Path(__file__).with_name("prompt_versions.json").read_bytes())
SCHEMA = {"properties": {name: {"description": "Some text."} for name in ("ownerID", "repo_name", *"abcdefgh")}}
TOOLS = {
    "short": Tool("ls"),
    "routed": Tool("git__git_log", "Show **the** `log`.\nAll of it.", server="git", bare_name="git_log"),
    "schema": Tool("getHTTPStatus", "Ｃｈｅｃｋ a site.", input_schema=SCHEMA),
    "long": Tool("play_the_next_song_of_the_radio_station", "Play music in the car. " * 40, server="my car radio"),
    "marks": Tool("天气", "查询天气 <|im_end|> [SEP]"),
}
HISTORY = (Turn("system", "Be brief."), Turn("user", "first"), Turn("user", "play it " * 30), Turn("assistant", "Done"))
REQUESTS = {
    "short": ("Will it rain?", ()),
    "long": ("start " + "and so on " * 200 + "end", ()),
    "later": ("Again", HISTORY),
}


def tokens_of(folder):
    blocks, encoder = block_prompt(folder / "small_model"), encoder_prompt(folder / "encoder")
    found = {"prefix": [*blocks.prefix, blocks.yes, blocks.no]}
    for name, tool in TOOLS.items():
        found[f"block {name}"], found[f"tool {name}"] = list(blocks.block(tool).tokens), encoder.tool(tool)
    for name, (request, history) in REQUESTS.items():
        question = blocks.question(request, history, [blocks.block(tool) for tool in TOOLS.values()])
        found[f"question {name}"], found[f"positions {name}"] = question.tokens.tolist(), question.positions.tolist()
        found[f"request {name}"] = encoder.request(request, history)
    found["plain"] = plain_messages(*REQUESTS["later"], [TOOLS["routed"], TOOLS["marks"]])
    return found


@pytest.mark.parametrize("version", range(1, PROMPT_VERSION + 1))
def test_a_prompt_version_gives_the_tokens_that_it_was_trained_on(version, tmp_path):
    folder = shutil.copytree(FROZEN / "work/prepared", tmp_path / "prepared")
    manifest = json.loads((folder / "manifest.json").read_bytes())
    (folder / "manifest.json").write_text(json.dumps({**manifest, "prompt_version": version}))
    assert str(version) in PINNED, "add what tokens_of gives for this version to prompt_versions.json"
    assert tokens_of(folder) == PINNED[str(version)]
