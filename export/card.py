"""What is written about a release: its model card, and its entry in RELEASES.md."""

from pathlib import Path
from typing import Any

from data.metrics import Share
from evaluation.tables import markdown
from export.convert import parity_table
from router_mcp.release.manifest import Manifest
from router_mcp.state import write_atomically
from training.experiments import Experiment


def entry(manifest: Manifest, experiment: Experiment, exports: dict[str, Any]) -> str:
    parts = [[name, part.base, part.revision[:12], part.adapter_hash[:12]] for name, part in manifest.parts.items()]
    kinds = ("selected", "top5", "none")
    scores = [[name, *(Share(**each[kind]) for kind in kinds)] for name, each in manifest.scores.items()]
    return "\n\n".join(
        [
            f"## {manifest.version}",
            f"The small model is the experiment `{experiment.id}`: {experiment.technique} on "
            f"{experiment.dataset_size:,} rows (hash `{experiment.data_hash[:12]}`), at commit `{experiment.commit}`.",
            markdown([["part", "base model", "revision", "adapter hash"], *parts]),
            "Scores in percent, with 95% intervals. The validation rows are those that the calibration was fitted on.",
            markdown([["rows", "right tool selected", "top 5", "none"], *scores]),
            *([parity_table(exports)] if exports else []),
        ]
    )


def write_card(folder: Path, manifest: Manifest, text: str) -> None:
    head = (
        f"---\nlicense: apache-2.0\nbase_model: {manifest.parts['small_model'].base}\ntags: [mcp, tool-selection]\n---"
    )
    about = (
        "# A router-mcp release\n\nIt picks the one tool for a request, or says `none`. It runs nothing, and can be "
        "wrong.\nThe base models' own licences apply to the merged files.\n\n"
        "```sh\nrouter-mcp --model THIS_FOLDER --upstream servers.json\n```"
    )
    write_atomically(folder / "README.md", f"{head}\n\n{about}\n\n{text}\n", mode=0o644)


def add_entry(path: Path, text: str) -> None:
    """Above the earlier entries. The file keeps its own bytes and line ends."""
    before = path.read_bytes() if path.exists() else b"# Releases\n\n"
    end = b"\r\n" if b"\r\n" in before else b"\n"
    head, found, rest = before.partition(b"\n## ")
    new = text.encode().replace(b"\n", end)
    write_atomically(path, head.rstrip() + 2 * end + new + end + (end + b"## " + rest if found else b""), mode=0o644)
