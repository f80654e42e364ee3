"""From a release to a prepared folder. An interrupted or concurrent pull never leaves half a model in place.

A folder is made with the English models. The multilingual encoder is added to it later, if it is wanted.
"""

import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from router_mcp.errors import InputError, ModelError
from router_mcp.release import prepared
from router_mcp.release.backends import ONNX, check_backend, is_own_gguf
from router_mcp.release.library import folder_for, folders_with, model_folders, models_folder
from router_mcp.release.manifest import BUNDLED, PartName, read_manifest
from router_mcp.release.parts import find_adapter, make_part, reuse_part
from router_mcp.state import partial_folder

ENGLISH: tuple[PartName, ...] = ("encoder", "small_model")
MULTILINGUAL: PartName = "multilingual"

logger = logging.getLogger(__name__)


def _wanted(model: Path | None, backend: str) -> tuple[Path | None, str]:
    # Beside a user's own GGUF only the bundled encoders are needed, and they are the same for both backends.
    return (None, ONNX) if is_own_gguf(model) else (model, backend)


def _locate(model: Path | None, backend: str) -> tuple[Path | None, Path]:
    """The release to prepare, if `model` is not a prepared folder itself; and where the prepared folder belongs."""
    release = BUNDLED if model is None else model.expanduser()
    if not release.is_dir():
        raise InputError(f"there is no folder {release}; make a model folder with `router-mcp pull --out DIR`")
    manifest = read_manifest(release)
    if prepared.is_prepared(release) or (release / "encoder").is_dir():
        return None, release
    return release, folder_for(manifest, backend)


def is_pulled(model: Path | None, backend: str = ONNX, multilingual: bool = True) -> bool:
    """Whether `pull` would have nothing to download. Damage is not looked for."""
    model, backend = _wanted(model, backend)
    release, folder = _locate(model, backend)
    present = set()
    with suppress(ModelError):
        present = prepared.read_contents(folder).parts
    return all(
        name in present or (release is not None and any(folders_with(name, part, backend)))
        for name, part in read_manifest(release or folder).parts.items()
        if multilingual or name in ENGLISH
    )


def check_model(model: Path | None, backend: str = ONNX) -> Path:
    """The prepared folder, if it is there and whole, perhaps with only the English models. Nothing is downloaded."""
    model, backend = _wanted(model, backend)
    release, folder = _locate(model, backend)
    if release and not folder.exists():
        parts = read_manifest(release).parts
        for name in ENGLISH:
            if not any(prepared.is_whole(other, [name]) for other in folders_with(name, parts[name], backend)):
                raise ModelError("the model has not been downloaded yet; run `router-mcp pull`")
        # An upgrade has changed no weights, so the new folder is only linked to the old.
        pull(model, backend=backend, multilingual=False)
    prepared.verify(folder)
    read_manifest(folder)
    return folder


def earlier_model(backend: str = ONNX) -> Path | None:
    """The newest whole folder of an earlier bundled release, which can answer while this release is prepared."""
    current = folder_for(read_manifest(BUNDLED), backend)
    for folder in model_folders():
        usable = folder.path != current and folder.bundled and folder.serves(backend)
        if usable and prepared.is_whole(folder.path, ENGLISH):
            return folder.path
    return None


def pull(model: Path | None = None, *, progress: bool = False, backend: str = ONNX, multilingual: bool = True) -> Path:
    """The prepared folder of a release, made first if it is missing or damaged.

    Without `multilingual`, only the English models are downloaded and checked.
    """
    check_backend(backend, model)
    model, backend = _wanted(model, backend)
    release, folder = _locate(model, backend)
    if release is None:
        prepared.verify(folder, ENGLISH)
    elif not _is_ready(folder):
        with _pulling(folder, progress) as downloads:
            if not _is_ready(folder):
                if folder.exists():
                    _say(f"{folder} is damaged, and is being prepared again", progress)
                _prepare_english(release, folder, backend, downloads, progress)
    if multilingual:
        add_multilingual(folder, release, progress=progress)
    return folder


def add_multilingual(folder: Path, release: Path | None = None, *, progress: bool = False) -> None:
    """Give a prepared folder its multilingual encoder, unless it has it whole or its release has none."""
    part = read_manifest(folder).parts.get(MULTILINGUAL)
    if part is None or prepared.is_whole(folder, [MULTILINGUAL]):
        return
    if folder.resolve().parent != models_folder().resolve() and MULTILINGUAL in prepared.read_contents(folder).parts:
        # A user's own copy is never overwritten: this names its damaged file.
        prepared.verify(folder, [MULTILINGUAL])
    with _pulling(folder, progress) as downloads:
        if prepared.is_whole(folder, [MULTILINGUAL]):
            return
        _say(f"Preparing the multilingual encoder, {part.base}", progress)
        with partial_folder(folder / MULTILINGUAL) as partial:
            if not reuse_part(MULTILINGUAL, part, ONNX, partial):
                adapter = find_adapter(part, release or folder, BUNDLED)
                make_part(MULTILINGUAL, part, adapter, ONNX, partial, downloads, progress)
            shutil.rmtree(folder / MULTILINGUAL, ignore_errors=True)
        prepared.seal_part(folder, MULTILINGUAL)
        shutil.rmtree(downloads, ignore_errors=True)


def copy_model(folder: Path, out: Path) -> None:
    """Copy a prepared folder, for a machine with no network."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        with suppress(ModelError):
            prepared.verify(out, prepared.read_contents(folder).parts)
            if read_manifest(out) == read_manifest(folder):
                return
        raise InputError(f"{out} exists and holds something else; give --out a new folder")
    with partial_folder(out.resolve()) as partial:
        shutil.copytree(folder, partial)
        with suppress(FileNotFoundError):
            out.rmdir()


def _say(message: str, progress: bool) -> None:
    if progress:
        print(message, file=sys.stderr, flush=True)
    else:
        logger.info(message)


def _is_ready(folder: Path) -> bool:
    try:
        read_manifest(folder)
    except ModelError:
        return False
    return prepared.is_whole(folder, ENGLISH)


@contextmanager
def _pulling(folder: Path, progress: bool) -> Iterator[Path]:
    """One pull at a time. Gives the folder for downloads, which outlive a failed pull so that the next goes on."""
    try:
        models_folder().mkdir(parents=True, exist_ok=True)
        lock = FileLock(models_folder() / "pull.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            _say("Waiting for another pull to finish", progress)
            lock.acquire()
        try:
            yield models_folder() / "downloads"
        finally:
            lock.release()
    except OSError as error:
        raise ModelError(
            f"can't prepare the model in {folder.parent}: {error}. Free 2 GB, or set ROUTER_MCP_HOME"
        ) from error


def _prepare_english(release: Path, folder: Path, backend: str, downloads: Path, progress: bool) -> None:
    from tqdm import tqdm

    manifest = read_manifest(release)
    adapters = {name: find_adapter(part, release) for name, part in manifest.parts.items()}
    partial = folder.parent / "partial"
    shutil.rmtree(partial, ignore_errors=True)
    with tqdm(ENGLISH, desc="Preparing", unit="model", disable=not progress) as names:
        for name in names:
            part = manifest.parts[name]
            names.set_postfix_str(part.base)
            if not reuse_part(name, part, backend, partial / name):
                make_part(name, part, adapters[name], backend, partial / name, downloads, progress)
    later = manifest.parts.get(MULTILINGUAL)
    if later:
        reuse_part(MULTILINGUAL, later, backend, partial / MULTILINGUAL)
    manifest.write(partial)
    prepared.seal(partial, bundled=release == BUNDLED)
    if later:
        # With its adapter the folder can be completed, or mended, without its release.
        shutil.copyfile(adapters[MULTILINGUAL], partial / later.adapter)
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)
    shutil.rmtree(downloads, ignore_errors=True)
