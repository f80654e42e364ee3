"""From a release to a prepared folder. An interrupted or concurrent pull never leaves half a model in place."""

import hashlib
import json
import logging
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from router_mcp.errors import InputError, ModelError
from router_mcp.release import prepared
from router_mcp.release.backends import GGUF, ONNX, check_backend, is_own_gguf
from router_mcp.release.download import fetch
from router_mcp.release.manifest import BASE_FILES, BASE_WEIGHTS, BUNDLED, CONFIG, TOKENIZER, file_hash, read_manifest
from router_mcp.state import data_folder, partial_folder

logger = logging.getLogger(__name__)


def _locate(model: Path | None, backend: str) -> tuple[Path | None, Path]:
    """The release to prepare, if `model` is not a prepared folder itself; and where the prepared folder belongs."""
    if is_own_gguf(model):
        # Only the bundled encoders are needed, and they are the same for both backends.
        model, backend = None, ONNX
    release = BUNDLED if model is None else model.expanduser()
    if not release.is_dir():
        raise InputError(f"there is no folder {release}; make a model folder with `router-mcp pull --out DIR`")
    manifest = read_manifest(release)
    if prepared.is_prepared(release) or (release / "encoder").is_dir():
        return None, release
    content = f"{prepared.FORMAT_VERSION}{backend}{manifest.model_dump_json(exclude={'scores'})}"
    return release, data_folder() / "models" / f"{manifest.version}-{hashlib.sha256(content.encode()).hexdigest()[:12]}"


def is_pulled(model: Path | None, backend: str = ONNX) -> bool:
    return prepared.is_prepared(_locate(model, backend)[1])


def check_model(model: Path | None, backend: str = ONNX) -> Path:
    """The prepared folder, if it is there and whole. Nothing is downloaded."""
    release, folder = _locate(model, backend)
    if release and not folder.exists():
        raise ModelError("the model has not been downloaded yet; run `router-mcp pull`")
    prepared.verify(folder)
    read_manifest(folder)
    return folder


def pull(model: Path | None = None, *, progress: bool = False, backend: str = ONNX) -> Path:
    """The prepared folder of a release, made first if it is missing or damaged."""
    check_backend(backend, model)
    model, backend = (None, ONNX) if is_own_gguf(model) else (model, backend)
    release, folder = _locate(model, backend)
    if release is None:
        return check_model(folder)
    with suppress(ModelError):
        return check_model(model, backend)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.parent / "pull.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            _say("Waiting for another pull to finish", progress)
            lock.acquire()
        try:
            with suppress(ModelError):
                return check_model(model, backend)
            if folder.exists():
                _say(f"{folder} is damaged, and is being prepared again", progress)
            _prepare(release, folder, backend, progress)
        finally:
            lock.release()
    except OSError as error:
        raise ModelError(
            f"can't prepare the model in {folder.parent}: {error}. Free 2 GB, or set ROUTER_MCP_HOME"
        ) from error
    return folder


def copy_model(folder: Path, out: Path) -> None:
    """Copy a prepared folder, for a machine with no network."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        with suppress(ModelError):
            if read_manifest(check_model(out) if prepared.is_prepared(out) else out) == read_manifest(folder):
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


def _prepare(release: Path, folder: Path, backend: str, progress: bool) -> None:
    from tqdm import tqdm

    from router_mcp.release.convert.decoder import write_decoder
    from router_mcp.release.convert.encoder import write_encoder
    from router_mcp.release.convert.weights import Weights

    manifest = read_manifest(release)
    for part in manifest.parts.values():
        if not (adapter := release / part.adapter).is_file() or file_hash(adapter) != part.adapter_hash:
            raise ModelError(f"{adapter} is missing or damaged; install router-mcp again, or copy the release again")
    # Downloads outlive a failed pull, so that the next one goes on from them.
    partial, downloads = folder.parent / "partial", folder.parent / "downloads"
    shutil.rmtree(partial, ignore_errors=True)
    with tqdm(manifest.parts.items(), desc="Preparing", unit="model", disable=not progress) as parts:
        for name, part in parts:
            parts.set_postfix_str(part.base)
            files = {file: fetch(part, file, downloads, progress=progress) for file in BASE_FILES}
            config, weights = (
                json.loads(files[CONFIG].read_bytes()),
                Weights(files[BASE_WEIGHTS], release / part.adapter),
            )
            if name == "small_model" and backend != ONNX:
                from router_mcp.release.convert.gguf_writer import write_gguf

                write_gguf(config, weights, files[TOKENIZER], partial / name / GGUF, "Q8_0")
            else:
                (write_decoder if name == "small_model" else write_encoder)(config, weights, partial / name)
            shutil.copyfile(files[TOKENIZER], partial / name / TOKENIZER)
    manifest.write(partial)
    prepared.seal(partial)
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)
    shutil.rmtree(downloads, ignore_errors=True)
