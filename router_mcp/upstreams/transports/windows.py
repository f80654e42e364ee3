"""How Windows finds a program, and how it passes arguments to a batch file such as npx.cmd."""

import os
import re
from collections.abc import Mapping, Sequence

from router_mcp.protocol.failures import UpstreamError

COMMAND_VARIABLE = "ROUTER_MCP_COMMAND"
MAX_LINE_CHARS = 8000

_BATCH = (".bat", ".cmd")
# PATHEXT lists more, such as .js, but those need a shell to open them.
_STARTABLE = (".com", ".exe", *_BATCH)
_PLAIN = re.compile(r"[\w@+./:\\-]+", re.ASCII)


def which(command: str, folders: Sequence[str]) -> str | None:
    """`shutil.which` misses a full path without its .exe in Python 3.11, and takes npm's shell script in 3.12.0."""
    names = [command] if command.lower().endswith(_STARTABLE) else [command + ending for ending in _STARTABLE]
    paths = (os.path.join(folder.strip('"'), name) for folder in folders if folder for name in names)
    return next((os.path.abspath(path) for path in paths if os.path.isfile(path)), None)


def is_batch_file(path: str) -> bool:
    return path.lower().endswith(_BATCH)


def through_cmd(script: str, arguments: Sequence[str]) -> tuple[list[str], Mapping[str, str]]:
    """The command that runs a batch file with exactly these arguments, and the variables that it needs.

    Started directly, cmd would cut an argument at `&` and run the rest. Quotes stop that, but not `%NAME%`. So the
    line travels in a variable: cmd expands variables once, and does not look for more in what it has put in.
    """
    if any("\n" in each or "\r" in each for each in arguments):
        raise UpstreamError(f'{script} is a batch file, which can\'t be given a line break; pass that value in "env"')
    line = " ".join([f'"{script}"', *map(_quoted, arguments)])
    if len(line) > MAX_LINE_CHARS:
        raise UpstreamError(
            f'{script} is a batch file, which takes {MAX_LINE_CHARS} characters at most; shorten "args"'
        )
    cmd = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    # /d skips the user's AutoRun, which may print, and /v:off leaves `!` alone.
    return [cmd, "/d", "/e:on", "/v:off", "/c", f"%{COMMAND_VARIABLE}%"], {COMMAND_VARIABLE: line}


def _quoted(argument: str) -> str:
    """cmd knows no `\\"`, but a doubled quote keeps it inside the quotes, and programs read that as one."""
    if _PLAIN.fullmatch(argument):
        return argument
    # Backslashes are special only before a quote, the closing one included.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", argument).replace('"', '""') + '"'
