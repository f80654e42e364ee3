"""A small resumable optimisation loop, for the models that TRL has no trainer for."""

import io
import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from router_mcp.state import write_atomically
from training.config import RunConfig
from training.eight_bits import use_eight_bits
from training.forecast import Forecast
from training.machine import processor

Batch = TypeVar("Batch")

WARM_UP_SHARE = 0.06
LOG_STEPS = 10
CHECKPOINT = "checkpoint.pt"


def device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    # cuDNN's attention is compiled anew for every shape, and no two of our batches have the same.
    torch.backends.cuda.enable_cudnn_sdp(False)
    torch.set_float32_matmul_precision("high")
    return torch.device("cuda")


def on_gpu() -> bool:
    return bool(device().type == "cuda")


def device_name() -> str:
    return str(torch.cuda.get_device_name()) if on_gpu() else f"{processor()}, {torch.get_num_threads()} threads"


def fast_bfloat16() -> bool:
    """Hardware with instructions for bfloat16 multiplies several times faster in it; the rest only emulates it."""
    if on_gpu():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def mixed_precision(wanted: bool = True) -> Any:
    return torch.autocast(device().type, torch.bfloat16, enabled=wanted and fast_bfloat16())


def log(out: Path, record: dict[str, Any]) -> None:
    line = json.dumps(record)
    print(line, file=sys.stderr, flush=True)
    with (out / "log.jsonl").open("a") as file:
        file.write(line + "\n")


def optimise(
    model: nn.Module,
    batches: Sequence[Batch],
    loss_of: Callable[[Batch], Tensor],
    config: RunConfig,
    out: Path,
    minutes: float | None = None,
) -> None:
    """One step a batch. Batches are a function of the seed, so a resumed run goes on exactly where it stopped.

    With `minutes`, the learning rate falls with the time or with the steps, whichever will run out first.
    """
    if config.eight_bits:
        use_eight_bits(model)
    trained = {name: value for name, value in model.named_parameters() if value.requires_grad}
    optimiser = torch.optim.AdamW(trained.values(), config.learning_rate, betas=(0.9, 0.98), fused=True)
    done, spent = 0, 0.0
    if (out / CHECKPOINT).exists():
        saved = torch.load(out / CHECKPOINT, map_location="cpu")
        model.load_state_dict(saved["weights"], strict=False)
        optimiser.load_state_dict(saved["optimiser"])
        done, spent = saved["step"], saved.get("seconds", 0.0)
        log(out, {"resumed_at": done})

    model.train()
    losses, started, total = [], time.monotonic() - spent, len(batches)
    forecast = Forecast(total - done)
    for step in range(done + 1, total + 1):
        of_time = (time.monotonic() - started) / (60 * minutes) if minutes else 0
        last = step == total or of_time >= 1
        left = min((total - step + 1) / total, max(1 - of_time, 0))
        share = min(max(step / total, of_time) / WARM_UP_SHARE, left / (1 - WARM_UP_SHARE), 1)
        optimiser.param_groups[0]["lr"] = config.learning_rate * share
        loss = loss_of(batches[step - 1])
        loss.backward()
        nn.utils.clip_grad_norm_(trained.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        forecast.step()
        seconds = time.monotonic() - started
        if step % LOG_STEPS == 0 or last:
            mean = round(sum(losses) / len(losses), 4)
            log(out, {"step": step, "of": total, "loss": mean, "seconds": round(seconds)})
            losses.clear()
        if step % config.save_steps == 0 or last:
            buffer = io.BytesIO()
            # A run that ran out of time is finished too.
            progress = {"step": total if last else step, "seconds": seconds}
            torch.save({"weights": trained, "optimiser": optimiser.state_dict(), **progress}, buffer)
            write_atomically(out / CHECKPOINT, buffer.getvalue())
        if last:
            break
    model.eval()
