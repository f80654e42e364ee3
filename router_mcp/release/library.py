"""The folders that have been prepared on this machine, of any release."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from router_mcp.errors import ModelError
from router_mcp.release import prepared
from router_mcp.release.backends import GGUF, ONNX
from router_mcp.release.manifest import Manifest, Part, PartName, read_manifest
from router_mcp.state import data_folder

# The folders of 0.2.0 don't say whether their release was the bundled one, so it is told by its adapters.
_ADAPTERS_OF_0_2 = {
    "983bfd4c0c6d4e65e81a36d679b0c6499cd29310964916e86bc4b823009e9491",
    "9a656b1cf3d22c1c0ef7d402efc69385d63dee7f57a4e025dbdc193790d70b9d",
    "ad74514b4c6700c2f759bd1948064f621b1d679e2b4d28fe6666ac8c979bdf1e",
}


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    manifest: Manifest
    contents: prepared.Contents

    @property
    def bundled(self) -> bool:
        return self.contents.bundled or {part.adapter_hash for part in self.manifest.parts.values()} == _ADAPTERS_OF_0_2

    def serves(self, backend: str) -> bool:
        return (f"small_model/{GGUF}" in self.contents.files) == (backend != ONNX)


def models_folder() -> Path:
    return data_folder() / "models"


def folder_for(manifest: Manifest, backend: str) -> Path:
    content = f"{prepared.FORMAT_VERSION}{backend}{manifest.model_dump_json(exclude={'scores'})}"
    return models_folder() / f"{manifest.version}-{hashlib.sha256(content.encode()).hexdigest()[:12]}"


def model_folders() -> list[ModelFolder]:
    """Those that this version can read, the newest first. Their files are not checked."""
    found = []
    for file in models_folder().glob(f"*-*/{prepared.CONTENTS}"):
        with suppress(ModelError, OSError):
            folder = ModelFolder(file.parent, read_manifest(file.parent), prepared.read_contents(file.parent))
            found.append(((file.parent / "encoder").stat().st_mtime, folder))
    return [folder for _, folder in sorted(found, key=lambda pair: -pair[0])]


def folders_with(name: PartName, part: Part, backend: str) -> Iterator[Path]:
    """The folders in which this very part is prepared already."""
    for folder in model_folders():
        own = folder.manifest.parts.get(name) if name in folder.contents.parts else None
        if own and own.identity == part.identity and (name != "small_model" or folder.serves(backend)):
            yield folder.path
