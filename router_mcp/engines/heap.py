"""Memory that was needed only while a model was loaded."""

import ctypes
import platform
import sys


def release_freed_memory() -> None:
    """glibc keeps what is freed below anything still in use: over 100 MB once weights have been packed."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
