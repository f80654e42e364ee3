"""What a child inherits, and where its program is looked for."""

import os
import re
import shutil
import sys
from pathlib import Path

from router_mcp.config.entries import Program
from router_mcp.config.recursion import SERVED_VARIABLE
from router_mcp.protocol.failures import UpstreamError

# Facts about the machine. Anything else might be another server's secret.
_INHERITED = re.compile(
    r"HOME|LOGNAME|USER|SHELL|TERM|TZ|LANG|LANGUAGE|LC_\w+|TMPDIR|TEMP|TMP|XDG_\w+"
    r"|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|DOCKER_HOST|JAVA_HOME|CLAUDE_PROJECT_DIR"
    r"|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|(LOCAL)?APPDATA|HOME(DRIVE|PATH)|PATHEXT|COMSPEC|WINDIR|SYSTEM(DRIVE|ROOT)|USER(NAME|PROFILE)"
    rf"|PROGRAM(DATA|FILES|FILES\(X86\))|PROCESSOR_ARCHITECTURE|{SERVED_VARIABLE}",
    re.IGNORECASE,
)
# Desktop apps don't get the shell's PATH.
_USUAL_FOLDERS = (
    *("~/.local/bin", "~/.cargo/bin", "~/.bun/bin", "~/.deno/bin", "~/.volta/bin", "~/go/bin", "~/.asdf/shims"),
    *("/opt/homebrew/bin", "/usr/local/bin", "/snap/bin", "~/AppData/Roaming/npm", "C:/Program Files/nodejs"),
)


def search_path() -> str:
    """PATH, then the folders that installers use, then the router's own."""
    nvm = sorted(
        Path.home().glob(".nvm/versions/node/*/bin"), key=lambda p: [int(n) for n in re.findall(r"\d+", str(p))]
    )
    usual = [*(Path(folder).expanduser() for folder in _USUAL_FOLDERS), *nvm[-1:], Path(sys.executable).parent]
    folders = [
        *os.get_exec_path(),
        *(str(folder) for folder in usual if folder.is_absolute() and os.path.isdir(folder)),
    ]
    return os.pathsep.join(dict.fromkeys(folder for folder in folders if folder))


def child_environment(program: Program) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    merged = {**inherited, "PATH": search_path(), **program.env}
    return {name: value for name, value in merged.items() if value is not None}


def find_program(program: Program, environment: dict[str, str]) -> str:
    command = program.command
    if program.cwd and not os.path.isdir(program.cwd):
        raise UpstreamError(f'its folder {program.cwd} does not exist; correct "cwd"')
    has_folder = bool(os.path.dirname(command))
    path = os.path.abspath(os.path.join(program.cwd or "", command)) if has_folder else command
    if found := shutil.which(path, path=environment.get("PATH")):
        return found
    if has_folder and os.path.isfile(path):
        raise UpstreamError(f'{path} is not executable; make it so, or name its interpreter in "command"')
    if " " in command and shutil.which(first := command.split()[0], path=environment.get("PATH")):
        raise UpstreamError(f'"command" must be the program alone, {first}; move the rest to "args"')
    if has_folder:
        raise UpstreamError(f'{path} does not exist; correct "command"')
    raise UpstreamError(
        f'{command} was not found; install it, or give its full path in "command". Looked in {environment.get("PATH")}'
    )
