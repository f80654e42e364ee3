"""Which tools a user allows."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class ToolFilter:
    """Names, or patterns with `*`. Deny wins. No allow list allows everything, and an empty one nothing."""

    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] = ()

    def permits(self, *names: str) -> bool:
        """Judge one tool, given every name that it goes by."""
        return not matches(self.deny, *names) and (self.allow is None or matches(self.allow, *names))


def matches(patterns: tuple[str, ...], *names: str) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names)
