"""Reads JSON, JSONC and TOML files as editors on any platform save them."""

import codecs
import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from router_mcp.config import jsonc
from router_mcp.errors import InputError

# Claude Code keeps its history in the same file as its servers, which makes that file megabytes long.
MAX_FILE_BYTES = 64 * 2**20
MAX_DEPTH = 100

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_TOML_TABLE = re.compile(r"^\s*\[(mcp_servers|router)[.\]]", re.MULTILINE)


@dataclass(frozen=True)
class TextFile:
    """A file's text, with what it takes to write it back the same way."""

    path: Path
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def is_toml(self) -> bool:
        return self.path.suffix.lower() == ".toml" or bool(_TOML_TABLE.search(self.text))

    def encode(self) -> bytes:
        return self.mark + self.text.encode(self.encoding)


def read_document(path: Path | str) -> Any:
    """The content of a JSON, JSONC or TOML file. Raises InputError with the place of any mistake."""
    return parse_document(read_text(Path(path)))


def read_text(path: Path) -> TextFile:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path") from None
    except OSError as error:
        raise InputError(f"{path} can't be read ({error.strerror}); give a file that you may read") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES // 2**20} MB; check that it is the right file")
    mark, encoding = next((pair for pair in _MARKS if content.startswith(pair[0])), (b"", ""))
    encoding = encoding or json.detect_encoding(content)
    try:
        return TextFile(path, content[len(mark) :].decode(encoding), encoding, mark)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start + len(mark)) + 1
        raise InputError(f"{path}, line {line}: the text is not valid {encoding}; save the file as UTF-8") from None


def parse_document(file: TextFile) -> Any:
    if not file.text.strip():
        raise InputError(f"{file.path} is empty; check that it is the right file, and that it was saved")
    too_deep = InputError(f"{file.path} is nested more than {MAX_DEPTH} levels deep; check that it is the right file")
    try:
        document = tomllib.loads(file.text) if file.is_toml else jsonc.loads(file.text)
    except json.JSONDecodeError as error:
        if file.path.suffix.lower() in (".yaml", ".yml"):
            raise InputError(
                f"{file.path}: YAML, as Continue and Goose use, is not supported; "
                'copy its servers to a JSON file: {"mcpServers": {"NAME": {"command": "...", "args": []}}}'
            ) from None
        raise InputError(f"{file.path}, line {error.lineno}, column {error.colno}: {_explain(error)}") from None
    except ValueError as error:
        raise InputError(f"{file.path}: {error}; correct it there") from None
    except RecursionError:
        raise too_deep from None
    if is_deeper(document, MAX_DEPTH):
        raise too_deep
    return document


def is_deeper(value: Any, limit: int) -> bool:
    """Whether objects and lists are nested more than `limit` levels in `value`."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        if not level:
            break
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)


def _explain(error: json.JSONDecodeError) -> str:
    # The line itself is never quoted: it may hold a secret.
    found = error.doc[error.pos : error.pos + 1]
    if not found:
        return "the file ends too early; close every { and ["
    if found in "“”‘’'":
        return 'this is not a straight double quote; write "'
    if found == "\u00a0":
        return "this is a no-break space; replace it with an ordinary space"
    if "escape" in error.msg:
        return "a single backslash; in a Windows path, write \\\\ or /"
    return f"not valid JSON ({error.msg.removesuffix(' at')}); correct it there"
