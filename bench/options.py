"""What `bench.proxy` and `bench.edge` both take: a suite, and a cache that outlasts a run."""

import argparse
import shutil
from pathlib import Path

from bench.workload import STUDIO
from router_mcp.selection.models import block_store
from router_mcp.state import cache_folder


def add_workload_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--suite", type=Path, default=STUDIO, metavar="DIR", help="tools and requests; default: data/studio"
    )
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep the indexed tools here between runs")


def keep_cache_in(folder: Path) -> None:
    """Call once ROUTER_MCP_HOME is a new folder. The rest of its state is not kept."""
    folder.mkdir(parents=True, exist_ok=True)
    cache_folder().symlink_to(folder.resolve(), target_is_directory=True)


def forget_blocks() -> None:
    """A kept cache would have the blocks that these very requests needed last time."""
    shutil.rmtree(cache_folder() / block_store.FOLDER, ignore_errors=True)
