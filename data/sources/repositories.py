"""Files of a GitHub repository at one commit."""

import io
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

from router_mcp.errors import InputError

# By path in the repository.
Files = dict[str, bytes]


@dataclass(frozen=True)
class Pin:
    """`paths` are git's pathspecs."""

    repository: str
    commit: str
    paths: tuple[str, ...]

    def files(self, downloads: Path) -> Files:
        """The commit is fetched into `downloads`, unless it is there already."""
        folder = downloads / self.repository.replace("/", "+")

        def git(*arguments: str) -> bytes:
            return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True).stdout

        try:
            if not folder.exists():
                folder.mkdir(parents=True)
                git("init", "--bare")
            if not git("rev-list", "--ignore-missing", "--max-count=1", self.commit):
                git("fetch", "--depth=1", f"https://github.com/{self.repository}", self.commit)
            archive = git("-c", "core.autocrlf=false", "archive", self.commit, "--", *self.paths)
        except (OSError, subprocess.CalledProcessError) as error:
            reason = (
                error.stderr.decode(errors="replace") if isinstance(error, subprocess.CalledProcessError) else error
            )
            raise InputError(
                f"can't get {self.repository} at {self.commit[:8]} ({str(reason).strip()}); check git and the network"
            ) from error
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            return {entry.name: file.read() for entry in tar if entry.isfile() and (file := tar.extractfile(entry))}
