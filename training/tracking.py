"""A run's figures go to its log.jsonl, and to Weights & Biases: offline, unless the user has logged in."""

import netrc
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback

from training.experiments import ROOT
from training.forecast import Forecast
from training.loop import log, on_gpu
from training.machine import peak_memory_mb as peak_ram_mb

PROJECT = "router-mcp"


def peak_memory_mb() -> float:
    """Of the GPU if there is one, else of the process."""
    return round(torch.cuda.max_memory_allocated() / 2**20 if on_gpu() else peak_ram_mb(), 1)


def current_commit() -> str | None:
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
        return subprocess.check_output(command, cwd=ROOT, text=True, stderr=subprocess.DEVNULL).strip()
    return None


def wandb_mode() -> str:
    logged_in = bool(os.environ.get("WANDB_API_KEY"))
    with suppress(OSError, netrc.NetrcParseError):
        logged_in = logged_in or any("wandb" in host for host in netrc.netrc(os.environ.get("NETRC")).hosts)
    return os.environ.get("WANDB_MODE") or ("online" if logged_in else "offline")


class Tracker(TrainerCallback):
    """`latest` has the newest value of every figure."""

    def __init__(self, out: Path, facts: dict[str, Any]) -> None:
        self._out, self._facts = out, facts
        self._run: Any = None
        self._started = time.monotonic()
        self._forecast = Forecast(0)
        self.latest: dict[str, float] = {}

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # A resumed run goes on from the time and the figures in its checkpoint.
        self.latest = {name: value for entry in state.log_history for name, value in entry.items()}
        self._started = time.monotonic() - self.latest.get("seconds", 0)
        self._forecast = Forecast(state.max_steps - state.global_step)
        if state.is_world_process_zero and (mode := wandb_mode()) != "disabled":
            import wandb

            settings = wandb.Settings(silent=True, console="off")
            options: Any = {"mode": mode, "name": self._out.name, "config": self._facts, "settings": settings}
            self._run = wandb.init(project=os.environ.get("WANDB_PROJECT", PROJECT), dir=self._out, **options)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.is_world_process_zero:
            self._forecast.step()

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        figures = {name: round(float(value), 6) for name, value in logs.items()}
        figures["peak_memory_mb"] = max(peak_memory_mb(), self.latest.get("peak_memory_mb", 0))
        figures["seconds"] = round(time.monotonic() - self._started, 1)
        state.log_history[-1].update(figures)
        self.latest |= figures
        if state.is_world_process_zero:
            log(self._out, {"step": state.global_step, "of": state.max_steps, **figures})
        if self._run:
            self._run.log(figures, step=state.global_step)

    def finish(self, summary: dict[str, Any]) -> None:
        if self._run:
            self._run.summary.update(summary)
            self._run.finish()
