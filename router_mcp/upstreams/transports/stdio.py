"""The stdio transport: what a child inherits, where its program is looked for, and its pipes.

Unlike the SDK's transport, it watches the process as well as its pipes, and reads through noise.
"""

import asyncio
import contextlib
import errno
import math
import os
import re
import shutil
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, cast

import anyio
from mcp.shared.message import SessionMessage

from router_mcp.config.entries import Program
from router_mcp.config.recursion import SERVED_VARIABLE
from router_mcp.protocol.failures import UpstreamError
from router_mcp.protocol.framing import Frame, Framer
from router_mcp.protocol.link import LineWriter, Link
from router_mcp.upstreams.transports import windows
from router_mcp.upstreams.transports.chatter import Chatter
from router_mcp.upstreams.transports.incoming import messages_of
from router_mcp.upstreams.transports.processes import SPAWN_OPTIONS, ProcessTrees
from router_mcp.upstreams.transports.reaper import MARK_VARIABLE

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

_ON_WINDOWS = sys.platform == "win32"
_STDIN, _STDOUT, _STDERR = range(3)
# For a child to leave by itself once its stdin is closed.
_EXIT_SECONDS = 1.0
# For last output to arrive after an exit, since a grandchild may keep the pipes open for ever.
_LINGER_SECONDS = 0.2
# A pause in reading, which slows a flood at its source.
_PAUSE_SECONDS = 0.005
_MAX_UNHANDLED_MESSAGES = 256
_MAX_UNSENT_BYTES = 32 * 2**20
_BUSY_POLL_SECONDS = 0.02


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
    # Windows has one variable for "Path" and "PATH", and Python spells all of them in capitals.
    own = {name.upper() if _ON_WINDOWS else name: value for name, value in program.env.items()}
    merged = {**inherited, "PATH": search_path(), **own}
    return {name: value for name, value in merged.items() if value is not None}


def find_program(program: Program, environment: dict[str, str]) -> str:
    command = program.command
    if program.cwd and not os.path.isdir(program.cwd):
        raise UpstreamError(f'its folder {program.cwd} does not exist; correct "cwd"')

    def which(name: str) -> str | None:
        if _ON_WINDOWS:
            # Windows also looks in the working folder. That comes last, so that a project can't replace `npx`.
            return windows.which(name, [*environment.get("PATH", "").split(os.pathsep), program.cwd or os.curdir])
        return shutil.which(name, path=environment.get("PATH"))

    has_folder = bool(os.path.dirname(command))
    path = os.path.abspath(os.path.join(program.cwd or "", command)) if has_folder else command
    if found := which(path):
        return found
    if has_folder and os.path.isfile(path):
        raise UpstreamError(f'{path} is not executable; make it so, or name its interpreter in "command"')
    if " " in command and which(first := command.split()[0]):
        raise UpstreamError(f'"command" must be the program alone, {first}; move the rest to "args"')
    if has_folder:
        raise UpstreamError(f'{path} does not exist; correct "command"')
    raise UpstreamError(
        f'{command} was not found; install it, or give its full path in "command". Looked in {environment.get("PATH")}'
    )


@contextlib.asynccontextmanager
async def start_child(key: str, program: Program, trees: ProcessTrees) -> AsyncIterator[Link]:
    environment = child_environment(program)
    executable = find_program(program, environment)
    command = [executable, *program.args]
    if _ON_WINDOWS and windows.is_batch_file(executable):
        command, variables = windows.through_cmd(executable, program.args)
        environment.update(variables)
    mark = environment[MARK_VARIABLE] = trees.new_mark()
    child = _Child(key)
    try:
        with anyio.CancelScope(shield=True):
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: child, *command, env=environment, cwd=program.cwd, **SPAWN_OPTIONS
            )
    except OSError as error:
        advice = "raise the limit that `ulimit -Hn` shows" if error.errno == errno.EMFILE else 'check "command"'
        raise UpstreamError(f"{executable} could not be started ({error.strerror}); {advice}") from None
    trees.adopt(transport.get_pid())
    try:
        yield child.link
    finally:
        with anyio.CancelScope(shield=True):
            child.pipe(_STDIN).close()
            with anyio.move_on_after(_EXIT_SECONDS):
                await child.exited.wait()
            await anyio.to_thread.run_sync(trees.end, transport.get_pid(), mark, limiter=anyio.CapacityLimiter(1))
            with anyio.move_on_after(_EXIT_SECONDS):
                await child.exited.wait()
            transport.close()


class _Child(asyncio.SubprocessProtocol):
    def __init__(self, key: str) -> None:
        self._inbox, incoming = anyio.create_memory_object_stream[SessionMessage](math.inf)
        self.link = Link(incoming, LineWriter(self._write))
        self.exited = asyncio.Event()
        self._framer = Framer()
        self._turn = asyncio.Lock()
        self._chatter = Chatter(key)
        self._loop = asyncio.get_running_loop()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe(self, descriptor: int) -> Any:
        return self._transport.get_pipe_transport(descriptor)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        noisy = fd == _STDERR
        if noisy:
            self._chatter.feed(data)
        elif not self.link.ended.is_set():
            for frame in self._framer.feed(data):
                noisy = noisy or isinstance(frame, str)
                self._deliver(frame)
        if (noisy and len(data) > 4096) or self._is_behind():
            self.pipe(fd).pause_reading()
            self._loop.call_later(_PAUSE_SECONDS, self._resume, fd)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd != _STDERR:
            self._loop.call_later(_LINGER_SECONDS, self._finish)

    def process_exited(self) -> None:
        self.exited.set()
        self._loop.call_later(_LINGER_SECONDS, self._finish)

    def connection_lost(self, exc: Exception | None) -> None:
        self._finish()

    def _is_behind(self) -> bool:
        return self._inbox.statistics().current_buffer_used > _MAX_UNHANDLED_MESSAGES

    def _resume(self, fd: int) -> None:
        if self._is_behind() and not self.link.ended.is_set():
            self._loop.call_later(_PAUSE_SECONDS, self._resume, fd)
        else:
            self.pipe(fd).resume_reading()

    def _finish(self) -> None:
        status = self._transport.get_returncode()
        if status is None:
            reason = "it closed its pipes"
        else:
            reason = f"it was ended by signal {-status}" if status < 0 else f"it exited with status {status}"
        words = self._chatter.last_words()
        self.link.end(f"{reason}, and last wrote: {words}" if words else reason)
        self._inbox.close()

    def _deliver(self, frame: Frame) -> None:
        for message in messages_of(frame):
            if isinstance(message, str):
                self._chatter.say(message)
            else:
                with contextlib.suppress(anyio.BrokenResourceError):
                    self._inbox.send_nowait(SessionMessage(message))

    async def _write(self, line: bytes) -> None:
        """A busy server may not read for a long time. Messages then wait here, in order, and can be cancelled."""
        stdin = self.pipe(_STDIN)
        async with self._turn:
            while not (self.exited.is_set() or stdin.is_closing()):
                if stdin.get_write_buffer_size() <= _MAX_UNSENT_BYTES:
                    stdin.write(line)
                    return
                await anyio.sleep(_BUSY_POLL_SECONDS)
        # The dispatcher turns this into a closed connection, and `link.reason` follows shortly.
        raise anyio.BrokenResourceError
