"""What `--init` and `--teacher` name: a finished run, a release's folder, or the bundled release."""

from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor

from router_mcp.errors import InputError
from router_mcp.release.manifest import MANIFEST, PartName, read_manifest
from training.config import Lora
from training.runs import ENCODER_WEIGHTS, read_run


@dataclass(frozen=True)
class StartingPoint:
    """A model's trained tensors, under the names that `Encoder` gives them, and what they go on."""

    base: str
    revision: str | None
    lora: Lora
    tensors: dict[str, Tensor]


def read_starting_point(folder: Path, part: PartName = "encoder") -> StartingPoint:
    if (folder / MANIFEST).exists():
        return _from_release(folder, part)
    config = read_run(folder)["config"]
    if not (folder / ENCODER_WEIGHTS).exists():
        raise InputError(
            f"{folder} has no {ENCODER_WEIGHTS}; give an encoder's run, or repeat its command to finish it"
        )
    lora = Lora.model_validate(config["lora"])
    return StartingPoint(config["base"], config.get("revision"), lora, load_file(folder / ENCODER_WEIGHTS))


def _from_release(folder: Path, name: PartName) -> StartingPoint:
    part = read_manifest(folder).parts.get(name)
    if part is None or not (folder / part.adapter).is_file():
        raise InputError(
            f"{folder} has no {name} adapter; give `bundled`, or a folder that training.assemble or training.tune made"
        )
    stored = load_file(folder / part.adapter)
    downs = [key for key in stored if key.endswith(".down")]
    rank, first_layer = len(stored[downs[0]]), min(int(key.split(".")[2]) for key in downs)
    # A release has LoRA's factor multiplied in. Taking out the usual one keeps the usual learning rates right.
    lora = Lora(rank=rank, alpha=2 * rank, first_layer=first_layer)
    tensors = {}
    for key, tensor in stored.items():
        matrix, _, side = key.rpartition(".weight.")
        if side == "down":
            tensors[f"body.base_model.model.{matrix}.lora_A.default.weight"] = tensor.float()
        elif side == "up":
            tensors[f"body.base_model.model.{matrix}.lora_B.default.weight"] = tensor.float() * rank / lora.alpha
        else:
            tensors[key] = tensor.float()
    return StartingPoint(part.base, part.revision, lora, tensors)
