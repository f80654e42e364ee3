"""Base models' files from the Hugging Face Hub, checked against the manifest."""

from pathlib import Path

import httpx2

from router_mcp.errors import ModelError
from router_mcp.network import http_client
from router_mcp.release.manifest import Part, file_hash

CONNECT_SECONDS = 15
# How long the Hub may stay silent, unless HF_HUB_DOWNLOAD_TIMEOUT allows more.
SILENT_SECONDS = 60


def fetch(part: Part, name: str, downloads: Path, *, progress: bool) -> Path:
    """One file: from the user's own Hub cache if it is there, else downloaded into `downloads`."""
    from huggingface_hub import constants, hf_hub_url, try_to_load_from_cache

    target, expected = downloads / part.identity[:16] / name, part.base_hashes[name]
    cached = try_to_load_from_cache(part.base, name, revision=part.revision)
    for path in ([Path(cached)] if isinstance(cached, str) else []) + [target]:
        if path.is_file() and file_hash(path) == expected:
            return path
    if constants.HF_HUB_OFFLINE:
        raise _failure(part, name, "HF_HUB_OFFLINE is set")

    partial = target.with_name(f"{name}.partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    # What an earlier attempt left may be damaged, which only shows at the end. Then all is downloaded again.
    for _ in range(2 if partial.exists() else 1):
        try:
            _download(hf_hub_url(part.base, name, revision=part.revision), partial, progress)
        except httpx2.HTTPStatusError as error:
            raise _failure(part, name, f"HTTP {error.response.status_code}") from error
        except httpx2.ProxyError as error:
            raise _failure(part, name, str(error)) from error
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            raise _failure(part, name, type(error).__name__) from error
        if file_hash(partial) == expected:
            return partial.replace(target)
        partial.unlink()
    raise ModelError(f"{name} of {part.base} did not arrive as the release expects it; run `router-mcp pull` again")


def _failure(part: Part, name: str, reason: str) -> ModelError:
    return ModelError(
        f"can't download {name} of {part.base} ({reason}). Check the network, "
        "and run `router-mcp pull` again; or run `router-mcp pull --out DIR` elsewhere and pass `--model DIR`"
    )


def _download(url: str, file: Path, progress: bool) -> None:
    """Go on from what `file` holds, through broken connections, for as long as each brings something.

    The Hub's own client can't do this: it starts every download in a new temporary file.
    """
    file.touch()
    while True:
        before = file.stat().st_size
        try:
            return _append(url, file, progress)
        except httpx2.TransportError:
            if file.stat().st_size <= before:
                raise


def _append(url: str, file: Path, progress: bool) -> None:
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers
    from tqdm import tqdm

    start = file.stat().st_size
    timeout = httpx2.Timeout(max(SILENT_SECONDS, constants.HF_HUB_DOWNLOAD_TIMEOUT), connect=CONNECT_SECONDS)
    # A range counts the bytes as they are sent, so they must not be compressed.
    headers = build_hf_headers() | {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with (
        http_client(httpx2.Client, follow_redirects=True, timeout=timeout) as client,
        client.stream("GET", url, headers=headers) as response,
    ):
        if response.status_code == httpx2.codes.RANGE_NOT_SATISFIABLE:
            return  # nothing was missing
        response.raise_for_status()
        if response.status_code != httpx2.codes.PARTIAL_CONTENT:
            start = 0
        length = response.headers.get("Content-Length")
        total = start + int(length) if length else None
        bar = tqdm(desc=file.stem, initial=start, total=total, unit="B", unit_scale=True, disable=not progress)
        with bar, file.open("ab" if start else "wb") as output:
            for chunk in response.iter_bytes():
                bar.update(output.write(chunk))
