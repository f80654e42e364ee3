"""Make a release folder from finished runs: python -m training.assemble --encoder DIR --small-model DIR --out DIR"""

import argparse
import json
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save

from router_mcp.errors import InputError, ModelError, run_command
from router_mcp.release.manifest import (
    BASE_FILES,
    BUNDLED,
    CONFIG,
    MANIFEST,
    Manifest,
    Part,
    PartName,
    file_hash,
    read_manifest,
)
from router_mcp.state import write_atomically
from training.activations import input_statistics
from training.config import model_folder
from training.experiments import current_version
from training.runs import ADAPTER_WEIGHTS, ENCODER_WEIGHTS, adapter_of, read_run

_LORA = re.compile(r"(?:body\.)?base_model\.model\.(.+)\.lora_([ABE])(?:\.default)?(?:\.weight)?")


def release_adapter(run: Path) -> bytes:
    """A run's trained tensors under the base model's names, as `router_mcp.release.convert.weights` reads them."""
    if (run / ENCODER_WEIGHTS).exists():
        lora = read_run(run)["config"]["lora"]
        tensors, scale = load_file(run / ENCODER_WEIGHTS), lora["alpha"] / lora["rank"]
    else:
        config, adapter = read_run(run)["config"], adapter_of(run)
        if config.get("layout", "blocks") != "blocks":
            raise InputError(f"{run} was trained in the plain layout; a release needs `layout: blocks`")
        lora = json.loads((adapter / "adapter_config.json").read_bytes())
        tensors, scale = load_file(adapter / ADAPTER_WEIGHTS), lora["lora_alpha"] / lora.get("init_r", lora["r"])
        tensors |= input_statistics(config["base"], adapter)
    renamed = {}
    for name, tensor in tensors.items():
        if not (match := _LORA.fullmatch(name)):
            renamed[name] = tensor.astype(np.float16)
        elif match[2] == "A":
            renamed[f"{match[1]}.weight.down"] = tensor.astype(np.float16)
        elif match[2] == "B":
            # AdaLoRA has a singular value for each rank.
            values = tensors.get(name.replace("lora_B", "lora_E"), np.ones((1, 1))).T
            renamed[f"{match[1]}.weight.up"] = (tensor * values * scale).astype(np.float16)
    return save(renamed)


@contextmanager
def input_statistics_file(run: Path) -> Iterator[Path]:
    """What `write_decoder` needs beside weights that are merged already."""
    with TemporaryDirectory() as folder:
        (file := Path(folder, "statistics")).write_bytes(
            save(input_statistics(read_run(run)["config"]["base"], adapter_of(run)))
        )
        yield file


def _part(name: str, run: Path, out: Path) -> Part:
    config, adapter = read_run(run)["config"], out / f"{name}.safetensors"
    base = config["base"]
    if Path(base).exists():
        raise InputError(f"{run} was trained on the folder {base}; a release needs a Hub id, which `pull` can download")
    write_atomically(adapter, release_adapter(run), mode=0o644)
    try:
        files = {file: Path(hf_hub_download(base, file, revision=config.get("revision"))) for file in BASE_FILES}
    except Exception as error:  # the Hub client lets its HTTP library's errors through
        raise ModelError(
            f"can't get {', '.join(BASE_FILES)} of {base}; check the network, and that it has them"
        ) from error
    return Part(
        base=base,
        revision=files[CONFIG].parent.name,
        base_hashes={file: file_hash(path) for file, path in files.items()},
        adapter=adapter.name,
        adapter_hash=file_hash(adapter),
    )


def assemble(runs: dict[PartName, Path], out: Path, version: str, init: Path | None = None) -> None:
    """`init` is the release that the runs continued: it gives the parts that have no run, and the calibration.

    Without it the calibration starts as the plain sum of the training logits. `training.calibrate` fits it.
    """
    if not init and "small_model" not in runs:
        raise InputError("a release needs a small model; give --small-model DIR, or --init with a release that has it")
    if (out / MANIFEST).exists():
        raise InputError(f"{out} holds a release already; give another --out")
    if not re.fullmatch(r"\w[\w.-]*", version):
        raise InputError(f"the version {version!r} becomes a folder's name; write it like 0.3.0")
    encoder = {"whole": 12.0, "tokens": 12.0, "none": 10.0}
    calibration = {
        "joined": {**encoder, "choice": 1.0, "none_choice": 1.0, "verdict": 1.0},
        "multilingual": encoder,
        "keywords": {"keywords": 5.0, "none": 2.0},
    }
    parts = {name: _part(name, run, out) for name, run in runs.items()}
    if source := init or (None if "encoder" in runs else BUNDLED):
        earlier = read_manifest(source)
        for name, part in earlier.parts.items():
            if name not in parts:
                if not (source / part.adapter).is_file():
                    raise InputError(f"{source} has no {part.adapter}; give a release, not a folder made by `pull`")
                parts[name] = part
                shutil.copyfile(source / part.adapter, out / part.adapter)
        calibration = earlier.calibration if init else calibration
    Manifest(version=version, parts=parts, calibration=calibration).write(out)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.assemble", description=__doc__)
    parser.add_argument(
        "--encoder", type=Path, metavar="DIR", help="a run of training.encoder; default: the bundled encoders"
    )
    parser.add_argument("--small-model", type=Path, metavar="DIR", help="a run of training.sft")
    parser.add_argument("--multilingual", type=Path, metavar="DIR", help="a run of training.multilingual")
    parser.add_argument("--init", type=model_folder, metavar="DIR", help="the release that gives the other parts")
    parser.add_argument("--version", default=current_version(), help="default: the VERSION file")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    arguments = parser.parse_args(argv)
    names: tuple[PartName, ...] = ("encoder", "small_model", "multilingual")
    runs = {name: run for name in names if (run := getattr(arguments, name))}
    return run_command(parser.prog, lambda: assemble(runs, arguments.out, arguments.version, arguments.init))


if __name__ == "__main__":
    sys.exit(main())
