"""The name and version that the router gives to its peers."""

from functools import cache

NAME = "router-mcp"


@cache
def installed_version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version(NAME)
    except PackageNotFoundError:
        return "0"
