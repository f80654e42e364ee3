import os

import pytest

from router_mcp.install.rulebooks import claude_code, codex, gemini, opencode


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """A made-up home folder, and none of this machine's settings."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("XDG_", "CODEX_", "CLAUDE_", "GEMINI_", "CLINE_", "OPENCODE_")):
            monkeypatch.delenv(name)
    for module in (claude_code, codex, gemini, opencode):
        monkeypatch.setattr(module, "SYSTEM", tmp_path / "etc")
