"""Fine-tuning of the models in a release."""

import router_mcp.engines  # noqa: F401 (it keeps former module paths importable, and turns onnxruntime's telemetry off)
