import os
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from router_mcp import Router

pytest_plugins = ["tests.export_tools", "tests.tiny"]

ROOT = Path(__file__).parent.parent
# `tiny` takes minutes to train, so only one worker should.
NEED_TINY = ("test_release", "test_chat", "test_release_training", "test_pull")
SLOWEST_FIRST = (*NEED_TINY, "test_parity", "test_research", "test_methods", "test_bench")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays on one worker, and neither worker is left alone with a long one at the end."""
    places = {name: place for place, name in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group("tiny" if item.path.stem in NEED_TINY else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """Fixtures that outlive a test must not touch the user's own state either."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROUTER_MCP_HOME", str(tmp_path_factory.mktemp("session-home")))
        patch.delenv("ROUTER_MCP_NO_MODEL", raising=False)
        patch.setenv("ROUTER_MCP_EXPERIMENTS", str(tmp_path_factory.mktemp("experiments") / "EXPERIMENTS.jsonl"))
        patch.setenv("WANDB_MODE", "disabled")
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ROUTER_MCP_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def model_folder(request):
    """The bundled release, prepared once and kept between runs in pytest's cache."""
    from router_mcp.release.pull import pull

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROUTER_MCP_HOME", str(request.config.cache.mkdir("router-mcp")))
        return pull()


@pytest.fixture(scope="session")
def real_router(model_folder):
    return Router.load(model_folder)


@pytest.fixture
def http_server():
    """Serve `answer(request) -> (status, headers, body)` on loopback, and return its URL."""
    servers = []

    def serve(answer):
        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = answer(self)
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in {"Content-Length": len(body), **headers}.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    if self.command != "HEAD":
                        self.wfile.write(body)

            do_GET = do_HEAD = do_POST = respond

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def run_module():
    """Run `python -m MODULE ARGUMENT...` in the repository. No command may ever end in a traceback."""

    def run(module, *arguments, status=0, **env):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        env = {**os.environ, **{name: str(value) for name, value in env.items()}}
        result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, encoding="utf-8", timeout=900)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run
