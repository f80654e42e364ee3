"""FastMCP in its best configuration, on stdio: python -m bench.peer SERVERS.json [search]"""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    from fastmcp import FastMCP
    from fastmcp.client.transports import StdioTransport
    from fastmcp.server import create_proxy
    from fastmcp.server.transforms.search import BM25SearchTransform

    server = FastMCP("peer", transforms=[BM25SearchTransform()] if "search" in sys.argv[2:] else [])
    for name, entry in json.loads(Path(sys.argv[1]).read_bytes())["mcpServers"].items():
        server.mount(create_proxy(StdioTransport(entry["command"], entry["args"]), mode="auto"), namespace=name)
    server.run(show_banner=False, log_level="ERROR")
