"""Making one model of a release ready to run."""

import json
import os
import shutil
from pathlib import Path

from router_mcp.errors import ModelError
from router_mcp.release import prepared
from router_mcp.release.backends import GGUF, ONNX
from router_mcp.release.library import folders_with
from router_mcp.release.manifest import BASE_FILES, BASE_WEIGHTS, CONFIG, TOKENIZER, Part, PartName, file_hash


def find_adapter(part: Part, *folders: Path) -> Path:
    for folder in folders:
        if (adapter := folder / part.adapter).is_file() and file_hash(adapter) == part.adapter_hash:
            return adapter
    raise ModelError(
        f"{folders[0] / part.adapter} is missing or damaged; install router-mcp again, or copy the release again"
    )


def reuse_part(name: PartName, part: Part, backend: str, out: Path) -> bool:
    """Take the part from another prepared folder, if one has it whole. That folder stays as it is."""
    for folder in folders_with(name, part, backend):
        if prepared.is_whole(folder, [name]):
            shutil.copytree(folder / name, out, copy_function=_link)
            # A folder's age tells which release is the newest.
            os.utime(out)
            return True
    return False


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # FAT has no links, and none leads to another disk
        shutil.copyfile(source, target)


def make_part(
    name: PartName, part: Part, adapter: Path, backend: str, out: Path, downloads: Path, progress: bool
) -> None:
    """Download the base model, merge the adapter into it, and write the result for `backend`."""
    from router_mcp.release.convert.decoder import write_decoder
    from router_mcp.release.convert.encoder import write_encoder
    from router_mcp.release.convert.weights import Weights
    from router_mcp.release.download import fetch

    files = {file: fetch(part, file, downloads, progress=progress) for file in BASE_FILES}
    config, weights = json.loads(files[CONFIG].read_bytes()), Weights(files[BASE_WEIGHTS], adapter)
    if name != "small_model":
        write_encoder(config, weights, out)
    elif backend == ONNX:
        write_decoder(config, weights, out)
    else:
        from router_mcp.release.convert.gguf_writer import write_gguf

        write_gguf(config, weights, files[TOKENIZER], out / GGUF, "Q8_0")
    shutil.copyfile(files[TOKENIZER], out / TOKENIZER)
