"""Owns every child with all that it starts, so that nothing outlives the router."""

import contextlib
import itertools
import os
import secrets
import subprocess
import sys
from typing import Any

from router_mcp.upstreams.transports import reaper

if sys.platform == "win32":
    import ctypes

    import win32api
    import win32con
    import win32job

    # A child stands still until `adopt` has put it in its job, or what it starts meanwhile would be outside.
    SPAWN_OPTIONS: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW | win32con.CREATE_SUSPENDED}
    _PROCESS_SUSPEND_RESUME = 0x0800

    class ProcessTrees:
        """A job object for each child. Windows ends a job's processes when its last handle closes."""

        def __init__(self) -> None:
            self._jobs: dict[int, Any] = {}

        def new_mark(self) -> str:
            return secrets.token_hex(8)

        def adopt(self, pid: int) -> None:
            job = self._jobs[pid] = win32job.CreateJobObject(None, "")
            limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
            limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
            access = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE | _PROCESS_SUSPEND_RESUME
            process = win32api.OpenProcess(access, False, pid)
            # The job that a client has put the router in may forbid this. The child then ends with that job.
            with contextlib.suppress(win32api.error):
                win32job.AssignProcessToJobObject(job, process)
            # The documented way needs the handle of the child's thread, which `subprocess` has closed.
            ctypes.windll.ntdll.NtResumeProcess(ctypes.c_void_p(int(process)))

        def end(self, pid: int, mark: str) -> None:
            if job := self._jobs.pop(pid, None):
                job.Close()

        def close(self) -> None:
            while self._jobs:
                self._jobs.popitem()[1].Close()

else:
    import resource

    SPAWN_OPTIONS: dict[str, Any] = {"start_new_session": True}
    # The most that every macOS grants. Children inherit the limit, and some are slow to start under a huge one.
    _OPEN_FILES = 10_240

    def _allow_many_open_files() -> None:
        """Each child takes three pipes, and macOS starts a program with room for 256."""
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))

    class ProcessTrees:
        """A process group for each child, and a reaper process that ends them if the router can't."""

        def __init__(self) -> None:
            _allow_many_open_files()
            self._prefix = secrets.token_hex(8)
            self._numbers = itertools.count()
            self._groups: set[int] = set()
            self._reaper: subprocess.Popen[bytes] | None = None

        def new_mark(self) -> str:
            """Call this before each start, and put the mark in the child's environment."""
            if self._reaper is None or self._reaper.poll() is not None:
                self._reaper = subprocess.Popen(
                    [sys.executable, "-I", "-S", reaper.__file__, self._prefix],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    # Without a mark of its own, it also outlives an outer router that ends this one.
                    env={name: value for name, value in os.environ.items() if name != reaper.MARK_VARIABLE},
                    **SPAWN_OPTIONS,
                )
                for group in list(self._groups):
                    self._tell(f"+{group}")
            return f"{self._prefix}.{next(self._numbers)}."

        def adopt(self, pid: int) -> None:
            self._groups.add(pid)
            self._tell(f"+{pid}")

        def end(self, pid: int, mark: str) -> None:
            """Blocks for up to a second."""
            reaper.end_trees({pid}, mark)
            self._groups.discard(pid)
            self._tell(f"-{pid}")

        def close(self) -> None:
            if self._reaper:
                self._reaper.communicate()

        def _tell(self, line: str) -> None:
            if self._reaper and self._reaper.stdin:
                with contextlib.suppress(OSError, ValueError):
                    self._reaper.stdin.write(f"{line}\n".encode())
