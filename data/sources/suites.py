"""Build the training suites from their pinned sources, and check their hashes: python -m data.sources --out DIR"""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from data.formats import content_hash
from data.sources import importers
from data.sources.repositories import Files, Pin
from router_mcp.errors import InputError, run_command
from router_mcp.state import partial_folder


@dataclass(frozen=True)
class Source:
    """`hash` is the start of the finished suite's `content_hash`."""

    convert: Callable[[Files], importers.Converted]
    pins: tuple[Pin, ...]
    hash: str


_TOUCAN = Pin("TheAgentArk/Toucan", "a1976dea7688c0f36533aa6e3a3fa4c27e017b4b", ("mcp_servers",))
_TOOLSDK = Pin("toolsdk-ai/toolsdk-mcp-registry", "4bfe8262c554f8fb866b48cce910dd6ba20eece1", ("indexes",))
_TEF = Pin("StacklokLabs/mcp-tef", "1553c31835eb0d9503725e77f078999673b3088f", ("tests/data",))
_METATOOL = Pin(
    "HowieHwong/MetaTool",
    "35e81bb7576826e980c80fed8f8c0a2b4a1e6fbb",
    ("dataset/*_des.json", "*/Task1.json", "dataset/data"),
)
_CLINC = Pin("clinc/oos-eval", "828f8093932c8fe6ca7936c3d2e52903b1c523de", ("data/*.json",))
_TLDR = Pin("tldr-pages/tldr", "08e345f42639f67d99282813247ac670dc6e87cb", ("pages*/*.md",))
SOURCES = {
    "mcp_registries": Source(importers.mcp_registries, (_TOUCAN, _TOOLSDK), "e57518cd8a4f"),
    "mcp_servers": Source(importers.mcp_servers, (_TEF,), "101d15dbf796"),
    "metatool": Source(importers.metatool, (_METATOOL,), "fb5d895b1d32"),
    "clinc150": Source(importers.clinc150, (_CLINC,), "f8320ea99b41"),
    "tldr_parallel": Source(importers.tldr_parallel, (_TLDR,), "c4cb95bec80f"),
}


def build(source: Source, folder: Path, downloads: Path) -> None:
    if not folder.exists():
        files = {path: content for pin in source.pins for path, content in pin.files(downloads).items()}
        with partial_folder(folder) as partial:
            partial.mkdir(parents=True)
            for name, entries in source.convert(files).items():
                (partial / name).write_bytes("".join(json.dumps(entry) + "\n" for entry in entries).encode())
    if not (found := content_hash(folder)).startswith(source.hash):
        raise InputError(
            f"{folder} has the hash {found[:12]}, not {source.hash}; delete it to build it again, "
            "or if you changed its importer or its servers, put the new hash into data/sources/suites.py"
        )


def build_all(names: Sequence[str], out: Path, downloads: Path) -> None:
    for name in names:
        build(SOURCES[name], out / name, downloads)
        print(f"{out / name}: {SOURCES[name].hash}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m data.sources", description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, default=Path("runs/suites"), metavar="DIR", help="the folder for --suites")
    add("--only", nargs="+", choices=SOURCES, default=list(SOURCES), metavar="NAME", help=", ".join(SOURCES))
    add("--downloads", type=Path, default=Path("runs/downloads"), metavar="DIR", help="where repositories are kept")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: build_all(arguments.only, arguments.out, arguments.downloads))
