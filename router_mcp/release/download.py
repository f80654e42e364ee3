"""Base models' files from the Hugging Face Hub, checked against the manifest."""

import shutil
from pathlib import Path

from router_mcp.errors import ModelError
from router_mcp.release.manifest import Part, file_hash


def fetch(part: Part, name: str, downloads: Path, *, progress: bool) -> Path:
    """One file: from the user's own Hub cache if it is there, else downloaded into `downloads`."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

    folder, was_quiet = downloads / part.identity[:16], are_progress_bars_disabled()
    try:
        cached = try_to_load_from_cache(part.base, name, revision=part.revision)
        for path in ([Path(cached)] if isinstance(cached, str) else []) + [folder / name]:
            if path.is_file() and file_hash(path) == part.base_hashes[name]:
                return path
        if not progress and not was_quiet:
            disable_progress_bars()
        (folder / name).unlink(missing_ok=True)
        path = Path(hf_hub_download(part.base, name, revision=part.revision, local_dir=folder))
    except Exception as error:  # the Hub client lets its HTTP library's errors through
        raise ModelError(
            f"can't download {name} of {part.base} ({type(error).__name__}). Check the network and the disk space, "
            "and run `router-mcp pull` again; or run `router-mcp pull --out DIR` elsewhere and pass `--model DIR`"
        ) from error
    finally:
        if not progress and not was_quiet:
            enable_progress_bars()
    if file_hash(path) != part.base_hashes[name]:
        shutil.rmtree(folder, ignore_errors=True)
        raise ModelError(f"{name} of {part.base} did not arrive as the release expects it; run `router-mcp pull` again")
    return path
