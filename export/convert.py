"""Export a run's adapter, and check each export against torch: python -m export.convert RUN --out DIR"""

import argparse
import json
import shutil
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from evaluation.readers import open_reader
from evaluation.tables import markdown, percent
from export import parity
from export.gguf import TYPES, export_gguf
from export.merge import merge
from export.optimum import export_optimum
from router_mcp.errors import InputError, run_command
from router_mcp.release.backends import LLAMA, check_backend
from router_mcp.release.convert.decoder import write_decoder
from router_mcp.release.convert.weights import Weights
from router_mcp.release.load import load_small_model
from router_mcp.release.manifest import CONFIG, TOKENIZER
from router_mcp.state import check_new, partial_folder, write_atomically
from training.assemble import input_statistics_file
from training.config import positive
from training.methods import load_tokenizer
from training.runs import read_run

FORMATS = ("merged", *TYPES, "onnx", "optimum")
FORMAT_VERSION = 1
# The standard model reads the whole prompt again for each name, so it gets one row in this many.
OPTIMUM_EVERY = 10


class _Exports:
    """Each method writes one format, and returns where it is and how it compares."""

    def __init__(self, run: Path, folder: Path, rows: list[parity.Decision]) -> None:
        self._run, self._folder, self._rows, self._merged = run, folder, rows, folder / "merged"
        self._config = read_run(run)["config"]
        self.blocks = self._config.get("layout", "blocks") == "blocks"
        merge(run, self._merged)
        self._expected = cache(self._torch_picks)

    def _torch_picks(self, plain: bool, every: int) -> list[int]:
        return parity.torch_picks(
            open_reader(str(self._run), exact=True, layout="plain" if plain else None), self._rows[::every]
        )

    def _against_torch(self, picks: list[int]) -> parity.Parity:
        return parity.compare(self._rows, self._expected(False, 1), picks)

    def merged(self) -> tuple[Path, parity.Parity]:
        reader = open_reader(str(self._merged), exact=True, layout="blocks" if self.blocks else "plain")
        return self._merged, self._against_torch(parity.torch_picks(reader, self._rows))

    def gguf(self, kind: str) -> tuple[Path, parity.Parity]:
        from router_mcp.engines.llama_blocks import LlamaBlocks
        from router_mcp.engines.llama_plain import LlamaPlain
        from router_mcp.release.load import block_prompt

        export_gguf(str(self._merged), file := self._folder / "gguf" / f"model-{kind}.gguf", kind)
        scorer = LlamaBlocks(file, block_prompt(self._merged)) if self.blocks else LlamaPlain(file)
        return file, self._against_torch(parity.runtime_picks(scorer, self._rows))

    def onnx(self) -> tuple[Path, parity.Parity]:
        folder = self._folder / "small_model"
        with input_statistics_file(self._run) as statistics:
            write_decoder(json.loads((self._merged / CONFIG).read_bytes()), Weights(self._merged, statistics), folder)
        shutil.copyfile(self._merged / TOKENIZER, folder / TOKENIZER)
        return folder, self._against_torch(parity.runtime_picks(load_small_model(folder), self._rows))

    def optimum(self) -> tuple[Path, parity.Parity]:
        export_optimum(self._merged, folder := self._folder / "optimum")
        rows = self._rows[::OPTIMUM_EVERY]
        picks = parity.standard_onnx_picks(folder / "model.onnx", load_tokenizer(self._config["base"]), rows)
        return folder, parity.compare(rows, self._expected(True, OPTIMUM_EVERY), picks)


def _remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def convert(run: Path, folder: Path, formats: Collection[str], arguments: argparse.Namespace) -> dict[str, Any]:
    """An export that fails its check is deleted. Returns each format's figures."""
    exports = _Exports(run, folder, parity.parity_rows(arguments.parity_data, arguments.parity_rows))
    results, unwanted = {}, set() if "merged" in formats else {folder / "merged"}
    for name in (name for name in FORMATS if name in formats):
        if name == "onnx" and not exports.blocks:
            print("onnx: left out, since our runtime reads only the block layout", file=sys.stderr)
            continue
        write: Callable[..., tuple[Path, parity.Parity]] = getattr(exports, name, exports.gguf)
        path, figures = write(name) if name in TYPES else write()
        results[name] = {"kept": (kept := figures.holds(arguments.margin)), **asdict(figures)}
        unwanted |= set() if kept else {path}
    for path in unwanted:
        _remove(path)
    record = {"format_version": FORMAT_VERSION, "margin": arguments.margin, "exports": results}
    write_atomically(folder / "parity.json", json.dumps(record, indent=2) + "\n", mode=0o644)
    return results


def parity_table(results: dict[str, Any]) -> str:
    shares = ("torch_accuracy", "accuracy", "agreement")
    lines = [
        [name, r["rows"], *(percent(r[key]) for key in shares), "yes" if r["kept"] else "refused"]
        for name, r in results.items()
    ]
    return markdown([["export", "rows", "torch %", "export %", "same answer %", "kept"], *lines])


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--formats", nargs="*", choices=FORMATS, default=FORMATS, metavar="NAME", help=f"of {', '.join(FORMATS)}")
    add("--margin", type=float, default=0.03, metavar="SHARE", help="the most accuracy that an export may lose")
    add("--parity-rows", type=positive, default=200, metavar="N")
    add("--parity-data", type=Path, metavar="PATH", help="a dataset or suite; default: our held-out servers")


def check_export_arguments(arguments: argparse.Namespace) -> None:
    if not 0 <= arguments.margin <= 1:
        raise InputError(f"--margin is a share of rows: give 0 to 1, not {arguments.margin}")
    if set(TYPES) & set(arguments.formats):
        check_backend(LLAMA, None)


def run(arguments: argparse.Namespace) -> int:
    check_export_arguments(arguments)
    check_new(arguments.out)
    with partial_folder(arguments.out) as partial:
        results = convert(arguments.run, partial, arguments.formats, arguments)
    print(parity_table(results))
    return int(not all(each["kept"] for each in results.values()))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m export.convert", description=__doc__)
    parser.add_argument(
        "run", type=Path, metavar="RUN", help="the folder of a run of training.sft, or of an experiment"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    add_export_arguments(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: run(arguments))


if __name__ == "__main__":
    sys.exit(main())
