"""Speed and memory, as ratios to peers in the same run."""

import router_mcp.engines  # noqa: F401 (it keeps former module paths importable, and turns onnxruntime's telemetry off)
