"""Models in the formats of other runtimes."""

import router_mcp.engines  # noqa: F401 (it keeps former module paths importable, and turns onnxruntime's telemetry off)
