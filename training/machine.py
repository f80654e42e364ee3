"""What a measurement was made on, and how much memory this process has used."""

import os
import platform
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil


def processor() -> str:
    with suppress(OSError):
        # Boards such as the Raspberry Pi and the Jetson give their own name.
        return Path("/proc/device-tree/model").read_text().strip("\0\n ")
    with suppress(OSError):
        if found := re.search(r"^model name\s*:\s*(.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.processor() or platform.machine()


def describe() -> dict[str, Any]:
    flags = ""
    with suppress(OSError):
        flags = Path("/proc/cpuinfo").read_text()
    return {
        "processor": processor(),
        "architecture": platform.machine(),
        "features": [
            name for name in ("avx2", "avx512_vnni", "avx512_bf16", "asimddp", "i8mm") if name in flags.split()
        ],
        "cores": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(),
        "memory_mb": psutil.virtual_memory().total // 2**20,
        "battery": bool(getattr(psutil, "sensors_battery", lambda: None)()),
        "system": platform.system(),
        "python": platform.python_version(),
    }


def peak_memory_mb() -> float:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 2**20
    if sys.platform == "linux":
        # Linux's ru_maxrss starts from the parent's.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
