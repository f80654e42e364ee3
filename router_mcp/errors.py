"""Errors meant for people: each message says what failed, where, and what to do next."""

import sys
from collections.abc import Callable


class RouterError(Exception):
    """A failure that a command reports without a traceback."""

    exit_status = 1


class InputError(RouterError, ValueError):
    """A request, argument or file that the user must correct."""

    exit_status = 2


class ModelError(RouterError):
    """The model can't be downloaded, prepared or loaded."""


def run_command(program: str, command: Callable[[], int | None]) -> int:
    """Run a command and return its exit status, with expected failures as one line on stderr."""
    try:
        return command() or 0
    except RouterError as error:
        print(f"{program}: {error}", file=sys.stderr)
        return error.exit_status
    except OSError as error:
        print(f"{program}: {error}. Check the path, its permissions and the free disk space.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"{program}: interrupted", file=sys.stderr)
        return 1
