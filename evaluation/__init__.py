"""Scores of the very files that users run."""

import router_mcp  # noqa: F401 (it keeps former module paths importable)
