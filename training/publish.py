"""Uploads to the Hub. Only what the audit allows leaves the machine."""

from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.utils import validate_repo_id

from router_mcp.errors import InputError, RouterError
from training.audit import publishable


def check_repository(repository: str) -> None:
    """Before the work starts, so that none is wasted."""
    try:
        validate_repo_id(repository)
    except ValueError:
        raise InputError(f"--push {repository!r} is no Hub repository; write it as OWNER/NAME") from None
    if not get_token():
        raise InputError("--push needs a Hub token with write access; run `hf auth login`, or set HF_TOKEN")


def push(folder: Path, repository: str, place: str) -> str:
    """Upload to the folder `place` of a repository, which is made private if it is new. Returns where it went."""
    files = [CommitOperationAdd(f"{place}/{name}", folder / name) for name in publishable(folder)]
    try:
        api = HfApi()
        repository = api.create_repo(repository, private=True, exist_ok=True).repo_id
        api.create_commit(repository, files, commit_message=f"Add {place}")
    except Exception as error:  # the Hub client lets its HTTP library's errors through
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"HTTP {status}" if status else type(error).__name__
        raise RouterError(
            f"can't push to {repository} ({reason}); {folder} is kept. Check the token, and run the command again"
        ) from error
    return f"{repository}/{place}"
