"""Ends process trees on POSIX systems. Run as a script, it does so for a router that was killed outright.

The script reads "+GROUP" and "-GROUP" lines. Its input ends when the router does, however that happens.
It imports the standard library alone, to stay small.
"""

import os
import signal
import sys
import time

MARK_VARIABLE = "ROUTER_MCP_CHILD"

_GRACE_SECONDS = 1.0
_POLL_SECONDS = 0.02


def end_trees(groups: set[int], mark: str) -> None:
    """End the process groups, and every process whose inherited mark starts with `mark`."""
    targets = _signal(_find(groups, mark), signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while targets and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        targets = _signal(targets, 0)
    if targets:
        _signal(targets | _find(set(), mark), signal.SIGKILL)


def _find(groups: set[int], mark: str) -> set[int]:
    """Targets as kill(2) takes them. The mark finds those that left their group, where there is a /proc."""
    wanted = f"\0{MARK_VARIABLE}={mark}".encode()
    targets = {-group for group in groups}
    for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
        try:
            if name.isdigit():
                with open(f"/proc/{name}/environ", "rb") as file:
                    if wanted in b"\0" + file.read():
                        targets.add(int(name))
        except OSError:
            continue
    return targets


def _signal(targets: set[int], number: int) -> set[int]:
    reached = set()
    for target in targets:
        try:
            os.kill(target, number)
        except OSError:
            continue
        reached.add(target)
    return reached


def _watch(mark: str) -> None:
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))
    end_trees(groups, mark)


if __name__ == "__main__":
    _watch(sys.argv[1])
