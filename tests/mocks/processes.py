"""Starts routers and mocks as real processes, for tests."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
MOCK = Path(__file__).with_name("upstream.py")
ROUTER = [sys.executable, "-m", "router_mcp"]
# Generous, for a loaded machine. Nothing waits this long unless it is about to fail.
DEADLINE = 60


def eventually(condition, seconds=DEADLINE):
    """The first true value of `condition`."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause := min(1.5 * pause, 0.25))
    return value


def require(found, what):
    """Skip without a test tool, except in CI, where it must be there."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what}; run scripts/install-test-tools")
    return found


def npm_file(package, path):
    file = ROOT / "node_modules" / "@modelcontextprotocol" / package / path
    require(file.exists() and shutil.which("node"), f"{package} is not installed")
    return str(file)


def mock(*args, **options):
    """A config entry for a mock on stdio."""
    return {"command": sys.executable, "args": ["-S", str(MOCK), json.dumps(options, default=str), *args]}


def tool(name, description="", **fields):
    return {"name": name, "description": description, "inputSchema": {"type": "object"}, **fields}


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def environment(folder, **extra):
    merged = {**os.environ, "ROUTER_MCP_HOME": str(folder / "state"), "ROUTER_MCP_NO_MODEL": "1", **extra}
    return {name: value for name, value in merged.items() if value is not None}


def write_config(folder, servers, router=None):
    """Written whole, as an editor saves."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / "draft.json"
    draft.write_text(json.dumps({"mcpServers": servers, **({"router": router} if router else {})}))
    return draft.replace(folder / "servers.json")


def command(folder, *args, env=None, **options):
    """Run `router-mcp` to its end."""
    done = subprocess.run(
        [*ROUTER, *map(str, args)],
        env=environment(folder, **(env or {})),
        capture_output=True,
        text=True,
        timeout=DEADLINE,
        **{"input": "", **options},
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


class HttpMock(contextlib.AbstractContextManager):
    def __init__(self, script=MOCK, **options):
        self._script, self._options, self.port = script, options, 0
        self.start()

    def start(self):
        options = json.dumps({**self._options, "port": self.port}, default=str)
        self._process = subprocess.Popen([sys.executable, "-S", self._script, options], stdout=subprocess.PIPE)
        self.port = int(self._process.stdout.readline())
        self.base = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.base}/mcp"

    def stop(self):
        self._process.kill()
        self._process.communicate()

    def __exit__(self, *_):
        self.stop()


class RouterProcess(contextlib.AbstractContextManager):
    def __init__(self, folder, servers, *args, router=None, env=None, stderr=None, cwd=None):
        """`servers` is a mapping, or the path of a file."""
        self.folder = folder
        self.config = servers if isinstance(servers, Path) else write_config(folder, servers, router)
        self._log = folder / f"router-{time.monotonic_ns()}.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*ROUTER, "--upstream", self.config, *map(str, args)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr or log,
                env=environment(folder, **(env or {})),
                cwd=cwd,
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def url(self):
        """Of a router that was given --http."""
        found = eventually(lambda: re.search(r"listening on (\S+)", self.log) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return found[1]

    def __exit__(self, failure, *_):
        self.process.terminate()
        try:
            self.process.wait(DEADLINE)
        finally:
            self.process.kill()
            with contextlib.suppress(OSError):
                self.process.stdin.close()
            print(self.log[-6000:])
        assert failure or "Traceback" not in self.log
