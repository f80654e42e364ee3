"""Speed and memory, as ratios to peers in the same run."""

import router_mcp  # noqa: F401 (it keeps former module paths importable)
