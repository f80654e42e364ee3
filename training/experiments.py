"""EXPERIMENTS.jsonl: one line for each finished run of `training.sft`. Reading it needs no torch."""

import os
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from data.formats import at_line, numbered_lines
from router_mcp.errors import InputError
from router_mcp.state import write_atomically

ROOT = Path(__file__).parent.parent
LOG_VARIABLE = "ROUTER_MCP_EXPERIMENTS"

Technique = Literal["lora", "qlora", "adalora"]
Layout = Literal["blocks", "plain"]


class Experiment(BaseModel):
    format_version: Literal[1] = 1
    # {version}/{model}_{technique}_{config}_{dataset_size}_{timestamp}
    id: str
    # A Hub id, or a folder.
    base: str
    technique: Technique
    layout: Layout
    # A PEFT adapter's folder, relative to the log's. It also holds the run's run.json and log.jsonl.
    adapter: str
    # The share of validation rows answered exactly. Scores compare only where `validation_hash` is the same.
    validation_score: float | None = None
    validation_loss: float | None = None
    validation_hash: str | None = None
    training_loss: float | None = None
    dataset_size: int = 0
    data_hash: str = ""
    steps: int = 0
    trainable_parameters: int = 0
    # Fewer than the trainable ones after AdaLoRA's pruning.
    adapter_parameters: int = 0
    base_weights_mb: float = 0
    peak_memory_mb: float = 0
    seconds: float = 0
    device: str = ""
    processes: int = 1
    commit: str | None = None
    finished: str = ""
    config: dict[str, Any] = {}

    def adapter_folder(self, log: Path) -> Path:
        return log.parent / self.adapter


def default_log() -> Path:
    return Path(os.environ.get(LOG_VARIABLE) or ROOT / "EXPERIMENTS.jsonl")


def read_experiments(log: Path) -> list[Experiment]:
    """Oldest first."""
    experiments = []
    for number, line in numbered_lines(log):
        with at_line(log, number):
            try:
                experiments.append(Experiment.model_validate_json(line))
            except ValidationError as error:
                first = error.errors()[0]
                where = ".".join(map(str, first["loc"])) or "the line"
                raise InputError(f"{where}: {first['msg']}; correct or delete the line") from None
    return experiments


def append_experiment(log: Path, experiment: Experiment) -> None:
    """Runs that finish together keep each other's lines. A run that is there already is not added again."""
    (log.parent / "runs").mkdir(parents=True, exist_ok=True)
    with FileLock(log.parent / "runs" / f"{log.name}.lock"):
        lines = [line for _, line in numbered_lines(log)] if log.exists() else []
        if (line := experiment.model_dump_json()) not in lines:
            write_atomically(log, "\n".join([*lines, line, ""]), mode=0o644)
