"""A bare MCP client on stdio. The SDK's own would add the same milliseconds to every proxy, and hide their ratio."""

import json
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import psutil

from router_mcp.errors import RouterError

EXIT_SECONDS = 10


class StdioClient(AbstractContextManager["StdioClient"]):
    """`start_seconds` runs from the start of the process to its first tool list."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        started, self._command, self._id = time.perf_counter(), command, 0
        self.process: Any = psutil.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env
        )
        about = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=about)
        self._send({"method": "notifications/initialized"})
        self.tools = [tool["name"] for tool in self.ask("tools/list")["tools"]]
        self.start_seconds = time.perf_counter() - started

    def _send(self, message: dict[str, Any]) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, **params: Any) -> Any:
        self._id += 1
        self._send({"id": self._id, "method": method, "params": params})
        for reply in map(json.loads, self.process.stdout):
            if reply.get("id") == self._id and "method" not in reply:
                if "error" in reply or reply["result"].get("isError"):
                    raise RouterError(f"{method} failed, so its time would mean nothing: {reply}")
                return reply["result"]
        raise RouterError(f"the proxy ended early; run `{' '.join(self._command)}` to see why")

    def call(self, name: str, **arguments: Any) -> Any:
        return self.ask("tools/call", name=name, arguments=arguments)

    def __exit__(self, *_: object) -> None:
        self.process.stdin.close()
        try:
            self.process.wait(EXIT_SECONDS)
        except psutil.TimeoutExpired:
            self.process.kill()
        self.process.stdout.close()
