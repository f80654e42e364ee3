"""Both libraries read their switch as they are imported, so it must be set by then."""

import os
import subprocess
import sys

import pytest

WATCH = """
import os, sys

class Watcher:
    def find_spec(self, name, *_):
        if name == {library!r}:
            print(os.environ.get({switch!r}), flush=True)
            os._exit(0)

sys.meta_path.insert(0, Watcher())
{code}
"""
PULL = "from router_mcp.cli.main import main; main(['pull'])"


@pytest.mark.parametrize(
    ("library", "switch", "code"),
    [
        ("onnxruntime", "ORT_DISABLE_TELEMETRY", "import router_mcp.engines.onnx"),
        ("onnxruntime", "ORT_DISABLE_TELEMETRY", "from router_mcp import Router; Router.load()"),
        ("onnxruntime", "ORT_DISABLE_TELEMETRY", "import bench.limit"),
        ("huggingface_hub", "HF_HUB_DISABLE_TELEMETRY", PULL),
    ],
)
def test_telemetry_is_off_before_the_library_is_imported(library, switch, code):
    script = WATCH.format(library=library, switch=switch, code=code)
    env = {name: value for name, value in os.environ.items() if name != switch} | {"HF_HUB_OFFLINE": "1"}
    assert subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True).stdout == "1\n"
