"""How many threads an engine uses."""

import os

from router_mcp.errors import InputError

# These matrices are too small to keep more threads busy.
MOST_THREADS = 4


def thread_count() -> int:
    if setting := os.environ.get("ROUTER_MCP_THREADS"):
        if not setting.isdecimal() or not 1 <= int(setting) <= 256:
            raise InputError(f"ROUTER_MCP_THREADS is {setting!r}; set it to a number from 1 to 256, or unset it")
        return int(setting)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)
