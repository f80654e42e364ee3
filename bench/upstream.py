"""A server that costs almost nothing, so that a benchmark measures the proxy: python -S upstream.py TOOLS.json

Every tool answers with its arguments, the server's process id and the name of its file.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any


def answer(method: str, params: dict[str, Any], file: Path) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": file.stem, "version": "1"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "tools/list":
        return {"result": {"tools": json.loads(file.read_bytes())}}
    if method == "tools/call":
        echo = {"server": file.stem, "pid": os.getpid(), "arguments": params.get("arguments")}
        return {"result": {"content": [{"type": "text", "text": json.dumps(echo)}]}}
    return {"result": {}} if method == "ping" else {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin.buffer):
        if "id" in message and "method" in message:
            reply = answer(message["method"], message.get("params") or {}, Path(sys.argv[1]))
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
