"""EXPERIMENTS.jsonl: one line for each finished run of `training.sft`. Reading it needs no torch."""

import os
import re
import shutil
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from data.formats import at_line, numbered_lines
from router_mcp.errors import InputError
from router_mcp.state import write_atomically

ROOT = Path(__file__).parent.parent
LOG_VARIABLE = "ROUTER_MCP_EXPERIMENTS"
EXPERIMENT = "experiment.json"

Technique = Literal["lora", "qlora", "adalora"]
LayoutName = Literal["blocks", "plain"]


class Experiment(BaseModel):
    format_version: Literal[1] = 1
    # {version}/{model}_{technique}_{config}_{dataset_size}_{timestamp}
    id: str = Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")
    # A Hub id, or a folder.
    base: str
    technique: Technique
    layout: LayoutName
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
        """A PEFT adapter, with its run's run.json and log.jsonl."""
        return log.parent / "runs" / self.id


def default_log() -> Path:
    return Path(os.environ.get(LOG_VARIABLE) or ROOT / "EXPERIMENTS.jsonl")


def current_version() -> str:
    return (ROOT / "VERSION").read_text(encoding="utf-8-sig").strip()


def experiment_id(base: str, technique: Technique, config: str, size: int, finished: datetime) -> str:
    model, config = (re.sub(r"[^A-Za-z0-9.]+", "-", name).strip("-.") or "x" for name in (Path(base).name, config))
    return f"{current_version()}/{model}_{technique}_{config}_{size}_{finished:%Y%m%d-%H%M%S}"


def finished_experiment(out: Path) -> Experiment | None:
    try:
        return Experiment.model_validate_json((out / EXPERIMENT).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def record_experiment(experiment: Experiment, out: Path) -> Path:
    """Copy the adapter of the run in `out` to its lasting place, which is returned, and add it to the log."""
    log = default_log()
    write_atomically(out / EXPERIMENT, experiment.model_dump_json(indent=2) + "\n", mode=0o644)
    if not (folder := experiment.adapter_folder(log)).exists():
        partial = shutil.copytree(out / "adapter", folder.with_name(f".{folder.name}.partial"), dirs_exist_ok=True)
        for name in ("run.json", "log.jsonl", EXPERIMENT):
            shutil.copyfile(out / name, partial / name)
        partial.rename(folder)
    append_experiment(log, experiment)
    return folder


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


def usable_experiments(log: Path) -> list[Experiment]:
    """Those whose adapters are on this machine."""
    logged = read_experiments(log) if log.exists() else []
    if usable := [each for each in logged if each.adapter_folder(log).is_dir()]:
        return usable
    raise InputError(f"{log} has no run whose adapter is here; train one with `python -m training.sft`")


def append_experiment(log: Path, experiment: Experiment) -> None:
    """Runs that finish together keep each other's lines. A run that is there already is not added again."""
    (log.parent / "runs").mkdir(parents=True, exist_ok=True)
    with FileLock(log.parent / "runs" / f"{log.name}.lock"):
        lines = [line for _, line in numbered_lines(log)] if log.exists() else []
        if (line := experiment.model_dump_json()) not in lines:
            write_atomically(log, "\n".join([*lines, line, ""]), mode=0o644)
