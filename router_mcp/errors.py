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


def spelled_out(text: str) -> str:
    """`text`, with escapes for the characters that could steer a terminal or forge a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def run_command(program: str, command: Callable[[], int | None]) -> int:
    """Run a command and return its exit status, with expected failures as one line on stderr."""
    try:
        return command() or 0
    except RouterError as error:
        _complain(f"{program}: {error}")
        return error.exit_status
    except OSError as error:
        _complain(f"{program}: {error}. Check the path, its permissions and the free disk space.")
        return 1
    except KeyboardInterrupt:
        _complain(f"{program}: interrupted")
        return 1


def _complain(message: str) -> None:
    print(*map(spelled_out, message.split("\n")), sep="\n", file=sys.stderr)
