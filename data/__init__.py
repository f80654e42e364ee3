"""Rows, suites and our own corpus."""

import router_mcp  # noqa: F401 (it keeps former module paths importable)
