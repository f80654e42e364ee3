"""Check a folder before it is published, or copy out what may be: python -m export.audit DIR [--out DIR]"""

import argparse
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from router_mcp.errors import run_command
from router_mcp.state import check_new, partial_folder
from training.audit import audit, publishable


def copy_publishable(folder: Path, out: Path) -> None:
    check_new(out)
    names = publishable(folder)
    with partial_folder(out) as partial:
        for name in names:
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, partial / name)


def run(arguments: argparse.Namespace) -> int:
    if arguments.out:
        copy_publishable(arguments.folder, arguments.out)
    problems = audit(arguments.out or arguments.folder)
    print(*problems, f"{len(problems)} findings", sep="\n")
    return int(bool(problems))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m export.audit", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--out", type=Path, metavar="DIR", help="copy the files on the allow-list to this new folder")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: run(arguments))


if __name__ == "__main__":
    sys.exit(main())
