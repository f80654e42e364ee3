"""Fine-tuning of the models in a release."""

import router_mcp  # noqa: F401 (it keeps former module paths importable)
