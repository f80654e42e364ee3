import os
import subprocess
import sys
from pathlib import Path

import router_mcp
from tests.sources import FILES, imports_of

HEAVY = {"torch", "transformers", "peft", "trl", "fastmcp", "data", "training", "evaluation", "export", "bench"}


def test_the_product_imports_no_torch_and_no_research_package():
    product = (module for module in FILES if module.startswith("router_mcp"))
    imported = {name.partition(".")[0] for module in product for name in imports_of(module)}
    assert "onnxruntime" in imported
    assert not imported & HEAVY


def test_the_public_names_are_there():
    public = "Candidate Fallback InputError ModelError Router RouterError Selection Settings Step Tool Turn"
    assert [getattr(router_mcp, name).__name__ for name in router_mcp.__all__] == public.split()


def test_the_demo_selects_calls_and_refuses(model_folder):
    root = Path(__file__).parent.parent
    env = {**os.environ, "ROUTER_MCP_HOME": str(model_folder.parent.parent)}
    result = subprocess.run([sys.executable, "examples/demo.py"], cwd=root, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for expected in (
        "time__get_current_time",
        "Asia/Tokyo",
        "git__git_log",
        "Start the shopping list",
        "git__git_create_branch",
        "  none (",
    ):
        assert expected in result.stdout
    assert result.stdout.count("decided by model") == 3
