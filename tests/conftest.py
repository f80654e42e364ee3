import os
import subprocess
import sys
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from router_mcp import Router
from tests.warm import Launcher

pytest_plugins = ["tests.export_tools", "tests.halves", "tests.tiny"]

ROOT = Path(__file__).parent.parent
WITH_TORCH = ("training.", "evaluation.", "export.")


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """Fixtures that outlive a test must not touch the user's own state either."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROUTER_MCP_HOME", str(tmp_path_factory.mktemp("session-home")))
        patch.delenv("ROUTER_MCP_NO_MODEL", raising=False)
        patch.setenv("ROUTER_MCP_EXPERIMENTS", str(tmp_path_factory.mktemp("experiments") / "EXPERIMENTS.jsonl"))
        patch.setenv("WANDB_MODE", "disabled")
        yield


@pytest.fixture(scope="session", autouse=True)
def warnings_report(tmp_path_factory):
    """Where the processes that tests start write down the warnings of our own code."""
    (report := tmp_path_factory.mktemp("warnings") / "report.txt").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROUTER_MCP_TEST_WARNINGS", str(report))
        patch.setenv("PYTHONPATH", str(ROOT / "tests" / "strict"), prepend=os.pathsep)
        yield report
    fail_on_warnings(report)


@pytest.fixture(autouse=True)
def _no_warnings(warnings_report):
    yield
    fail_on_warnings(warnings_report)


def fail_on_warnings(report):
    if text := report.read_text(encoding="utf-8"):
        report.write_text("")
        pytest.fail(f"our code gave a warning in a subprocess:\n{text}", pytrace=False)


@pytest.fixture(scope="session")
def packed_weights(tmp_path_factory):
    return tmp_path_factory.mktemp("weights")


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, monkeypatch, packed_weights):
    folder = tmp_path_factory.mktemp("home")
    # Each test that loads the real model would otherwise write 0.4 GB of its own.
    if "model_folder" in request.fixturenames and request.path.name != "test_sessions.py":
        (folder / "cache").mkdir()
        (folder / "cache" / "weights-v1").symlink_to(packed_weights)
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
def launcher():
    with closing(Launcher()) as launcher:
        yield launcher


@pytest.fixture(scope="session")
def run_module(launcher):
    """Run `python -m MODULE ARGUMENT...` in the repository. No command may ever end in a traceback."""

    def run(module, *arguments, status=0, **env):
        arguments = list(map(str, arguments))
        # A command with a Hub or a path of its own could share no imports with another.
        warm = module.startswith(WITH_TORCH) and sys.platform == "linux" and not {"HF_ENDPOINT", "PYTHONPATH"} & {*env}
        env = {**os.environ, **{name: str(value) for name, value in env.items()}}
        if warm:
            result = launcher.run(module, arguments, env)
        else:
            command = [sys.executable, "-m", module, *arguments]
            result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, encoding="utf-8", timeout=900)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run
