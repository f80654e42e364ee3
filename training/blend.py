"""Average a release with the one that it continues: python -m training.blend EARLIER LATER --out DIR

A short run on new data forgets some of the old. Weights halfway between keep most of both.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from router_mcp.errors import InputError, run_command
from router_mcp.release.manifest import file_hash, read_manifest
from router_mcp.state import check_new, partial_folder, write_atomically


def _blended(earlier: Path, later: Path, share: float) -> bytes:
    """A run moves an adapter's two factors so little that they can be averaged each by itself."""
    old, new = load_file(earlier), load_file(later)
    if {name: each.shape for name, each in old.items()} != {name: each.shape for name, each in new.items()}:
        raise InputError(f"{later} has other tensors than {earlier}; give a release that was continued from the first")
    means = {name: (1 - share) * old[name].astype(np.float32) + share * new[name].astype(np.float32) for name in new}
    return save({name: mean.astype(new[name].dtype) for name, mean in means.items()})


def blend(earlier: Path, later: Path, out: Path, share: float = 0.5) -> None:
    """`share` is the later release's. The result keeps that one's calibration until it is calibrated."""
    if not 0 <= share <= 1:
        raise InputError(f"--share is {share}; give 0 (the earlier release) to 1 (the later)")
    check_new(out)
    before, manifest = read_manifest(earlier).parts, read_manifest(later)
    with partial_folder(out) as folder:
        for name, part in manifest.parts.items():
            if name not in before or before[name].base_hashes != part.base_hashes:
                raise InputError(f"{earlier} has no {name} on {part.base}; give the release that {later} continues")
            content = (later / part.adapter).read_bytes()
            if before[name].adapter_hash != part.adapter_hash:
                content = _blended(earlier / before[name].adapter, later / part.adapter, share)
            write_atomically(folder / part.adapter, content, mode=0o644)
            part.adapter_hash = file_hash(folder / part.adapter)
        manifest.scores = {}
        manifest.write(folder)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.blend", description=__doc__)
    parser.add_argument("earlier", type=Path, metavar="EARLIER", help="a release's folder")
    parser.add_argument("later", type=Path, metavar="LATER", help="a release that was continued from it")
    parser.add_argument("--share", type=float, default=0.5, metavar="X", help="the later one's share; default 0.5")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    given = parser.parse_args(argv)
    return run_command(parser.prog, lambda: blend(given.earlier, given.later, given.out, given.share))


if __name__ == "__main__":
    sys.exit(main())
