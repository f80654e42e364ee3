"""Routed names: legal for every client, distinct, and the same on every run."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

SEPARATOR = "__"
OWN_TOOLS = ("select_tool", "list_tools", "call_read_tool", "call_tool", "propose_call")

# A name that must be shortened anyway leaves room for the client's own prefix, such as `mcp__router__`.
_SHORTENED_LENGTH = 48
_ILLEGAL = re.compile(r"[^a-zA-Z0-9_-]")


class Claim(NamedTuple):
    server: str
    prefix: str
    name: str

    @property
    def wanted(self) -> str:
        return f"{self.prefix}{SEPARATOR}{self.name}" if self.prefix else self.name


def route_names(claims: Sequence[Claim], max_length: int, reserved: Collection[str] = ()) -> list[str]:
    """A name for each claim. The order of the claims changes none of them. `reserved` is in lower case."""
    rivals: dict[str, list[Claim]] = defaultdict(list)
    for claim in claims:
        rivals[_ILLEGAL.sub("_", claim.wanted)].append(claim)
    names: dict[Claim, str] = {}
    for name, group in rivals.items():
        # Of equal rivals none keeps the name, or it would move from one server to another as they start.
        entitled = [claim for claim in group if claim.wanted == name] or group
        if len(entitled) == 1 and len(name) <= max_length and name.lower() not in reserved:
            names[entitled[0]] = name
    taken = set(names.values())
    for claim in sorted(claim for claim in claims if claim not in names):
        attempt = 0
        while (name := _mended(claim, min(max_length, _SHORTENED_LENGTH), attempt)) in taken:
            attempt += 1
        taken.add(name)
        names[claim] = name
    return [names[claim] for claim in claims]


def _mended(claim: Claim, length: int, attempt: int) -> str:
    digest = hashlib.sha256(json.dumps([claim.server, claim.name, attempt]).encode()).hexdigest()[:6]
    room = length - len(digest) - len(SEPARATOR) - 1
    # The tool's own name says more than the server's, so the server's gives way first.
    prefix = (claim.prefix or claim.server)[: max(room - len(claim.name), room // 4)]
    return _ILLEGAL.sub("_", f"{prefix}{SEPARATOR}{claim.name[: room - len(prefix)]}_{digest}")
