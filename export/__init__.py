"""Models in the formats of other runtimes."""

import router_mcp  # noqa: F401 (it keeps former module paths importable)
