"""A release's manifest: the base models, the adapters that go on them, the calibration and the scores."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, FiniteFloat, StringConstraints, ValidationError, field_validator

from router_mcp.errors import ModelError
from router_mcp.selection.text import PROMPT_VERSION
from router_mcp.state import write_atomically

BUNDLED = Path(__file__).parent / "bundled"
MANIFEST = "manifest.json"
FORMAT_VERSION = 1
MAX_MANIFEST_BYTES = 2**20
CONFIG, BASE_WEIGHTS, TOKENIZER = BASE_FILES = ("config.json", "model.safetensors", "tokenizer.json")

PartName = Literal["encoder", "small_model", "multilingual"]
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Part(BaseModel):
    """One model. `base` is a Hub id, and `base_hashes` has the SHA-256 of each file taken from it."""

    base: str
    revision: str
    base_hashes: dict[FileName, str]
    adapter: FileName
    adapter_hash: str

    @field_validator("base_hashes")
    @classmethod
    def _has_every_file(cls, hashes: dict[str, str]) -> dict[str, str]:
        if set(hashes) != set(BASE_FILES):
            raise ValueError(f"must list {', '.join(BASE_FILES)}")
        return hashes

    @property
    def identity(self) -> str:
        return hashlib.sha256(json.dumps([self.base_hashes, self.adapter_hash], sort_keys=True).encode()).hexdigest()


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    version: FileName
    prompt_version: int = PROMPT_VERSION
    parts: dict[PartName, Part]
    # For each route and each ablation, the weight of each feature.
    calibration: dict[str, dict[str, FiniteFloat]]
    scores: dict[str, Any] = {}

    @field_validator("parts")
    @classmethod
    def _has_both_models(cls, parts: dict[PartName, Part]) -> dict[PartName, Part]:
        if not {"encoder", "small_model"} <= set(parts):
            raise ValueError("must have an encoder and a small_model")
        return parts

    @field_validator("calibration")
    @classmethod
    def _has_every_route(cls, calibration: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
        if not {"joined", "multilingual", "keywords"} <= set(calibration):
            raise ValueError("must have weights for joined, multilingual and keywords")
        return calibration

    def write(self, folder: Path) -> None:
        write_atomically(folder / MANIFEST, self.model_dump_json(indent=2) + "\n", mode=0o644)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        with path.open("rb") as file:
            content = json.loads(file.read(MAX_MANIFEST_BYTES))
        for key, newest in (("format_version", FORMAT_VERSION), ("prompt_version", PROMPT_VERSION)):
            if isinstance(content, dict) and isinstance(content.get(key), int) and content[key] > newest:
                raise ModelError(f"{path} has {key} {content[key]}, from a newer router-mcp; upgrade router-mcp")
        return Manifest.model_validate(content)
    except OSError as error:
        raise ModelError(
            f"can't read {path}: {error.strerror}; make a model folder with `router-mcp pull --out DIR`"
        ) from error
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise ModelError(f"{path} is damaged ({problem}); copy the folder again") from error
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{path} is damaged ({error}); copy the folder again") from error


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
