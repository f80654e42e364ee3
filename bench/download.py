"""How much a new user downloads before the first English selection."""

from bench.targets import Target
from router_mcp.release.manifest import BASE_FILES, Manifest
from router_mcp.release.pull import ENGLISH


def english_download(manifest: Manifest) -> Target | None:
    """The sizes that the Hub gives for the files that a first start fetches; None if it can't be reached."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    parts = [manifest.parts[name] for name in ENGLISH]
    urls = [hf_hub_url(part.base, file, revision=part.revision) for part in parts for file in BASE_FILES]
    try:
        sizes = [get_hf_file_metadata(url).size for url in urls]
    except Exception:  # the Hub's client lets its HTTP library's errors through
        return None
    if None in sizes:
        return None
    return Target("download before the first English selection, GB", sum(filter(None, sizes)) / 1e9, None, 0.75)
