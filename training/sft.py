"""Fine-tune a language model to pick tools: python -m training.sft --peft lora|qlora|adalora"""

import argparse
import math
import shutil
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args

import torch
from peft.helpers import disable_input_dtype_casting
from safetensors.torch import load_file

from router_mcp.errors import run_command
from router_mcp.release.manifest import MANIFEST
from training import methods
from training.config import CONFIGS, add_run_arguments, model_folder, read_config
from training.course import SftConfig, make_course
from training.eight_bits import use_eight_bits
from training.encoder import check_start
from training.experiments import Experiment, Technique, experiment_id, finished_experiment, record_experiment
from training.layouts import Blocks, Layout, Plain
from training.loop import device_name, fast_bfloat16, log
from training.publish import check_repository, push
from training.runs import ADAPTER, ADAPTER_WEIGHTS, adapter_of, start_run
from training.starting_points import read_starting_point
from training.tracking import Tracker, current_commit
from training.trainer import Trainer, last_checkpoint, trainer_arguments
from training.trees import Trees, refuse_sliding_window


def _save_adapter(model: Any, out: Path) -> int:
    """Returns its number of parameters."""
    partial = out / f".{ADAPTER}.partial"
    model.save_pretrained(partial)
    (partial / "README.md").unlink(missing_ok=True)
    shutil.rmtree(out / ADAPTER, ignore_errors=True)
    partial.rename(out / ADAPTER)
    return sum(tensor.numel() for tensor in load_file(out / ADAPTER / ADAPTER_WEIGHTS).values())


def train(arguments: argparse.Namespace, config: SftConfig, name: str, out: Path) -> Experiment | None:
    """None in every process but the first."""
    technique, options = arguments.peft, trainer_arguments(config, out)
    from_release = arguments.init and (arguments.init / MANIFEST).exists()
    if from_release:
        check_start(arguments.init, "small_model", config)
    per_step = config.lessons_per_step * options.world_size
    most = arguments.max_steps and arguments.max_steps * per_step
    taught, held_out = make_course(config, arguments.suites, arguments.encoder, most, out)
    steps = math.ceil(taught.lessons / per_step)
    with options.main_process_first(local=False):
        start_run(out, config, taught.rows, steps, technique=technique)
    if finished := finished_experiment(out):
        return finished if options.process_index == 0 else None

    torch.manual_seed(config.seed)
    tokenizer = methods.load_tokenizer(config.base, config.revision)
    plain = Trees if config.prefix_trees else Plain
    layout: Layout = Blocks(tokenizer) if config.layout == "blocks" else plain(tokenizer, config.max_tokens)
    parts = [(part.open(), part.lessons) for part in (taught, held_out)]
    layout.check(example for examples, count in parts for at in range(count) for example in examples(at))
    dtype = torch.bfloat16 if fast_bfloat16() else torch.float32
    nf4 = config.qlora if technique == "qlora" else None
    model = methods.load_model(config.base, dtype, layout.attention, nf4, config.revision)
    if config.prefix_trees:
        refuse_sliding_window(model)
    facts: dict[str, Any] = {"base_weights_mb": round(model.get_memory_footprint() / 2**20, 1)}
    if from_release:
        model = methods.continued_from_release(model, read_starting_point(arguments.init, "small_model"), technique)
    elif arguments.init:
        model = methods.continued(model, adapter_of(arguments.init), technique)
    else:
        model = methods.with_adapter(model, technique, config.lora, config.adalora, steps)
    methods.freeze_below(model, config.frozen_layers)
    if config.eight_bits:
        use_eight_bits(model)
    facts |= {
        "base": config.base,
        "technique": technique,
        "layout": config.layout,
        "dataset_size": len(taught.rows),
        "data_hash": taught.hash,
        "validation_hash": held_out.hash if held_out.lessons else None,
        "steps": steps,
        "trainable_parameters": sum(weight.numel() for weight in methods.trainable(model).values()),
        "device": device_name(),
        "processes": options.world_size,
        "commit": current_commit(),
        "config": config.model_dump(mode="json"),
    }

    trainer = Trainer(model, tokenizer, layout, options, parts)
    trainer.add_callback(tracker := Tracker(out, facts))
    if (checkpoint := last_checkpoint(out)) and trainer.is_world_process_zero():
        log(out, {"resumed_at": Path(checkpoint).name})
    # PEFT would widen each adapter's input to float32 only for autocast to narrow it again.
    with disable_input_dtype_casting(model, active=fast_bfloat16()):
        trainer.train(resume_from_checkpoint=checkpoint)
    if held_out.lessons:
        trainer.evaluate()
    if not trainer.is_world_process_zero():
        return None
    latest, now = tracker.latest, datetime.now(UTC)
    experiment = Experiment(
        id=experiment_id(config.base, technique, name, len(taught.rows), now),
        adapter_parameters=_save_adapter(model, out),
        validation_score=latest.get("eval_accuracy"),
        validation_loss=latest.get("eval_loss"),
        training_loss=latest.get("loss", latest.get("train_loss")),
        peak_memory_mb=latest["peak_memory_mb"],
        seconds=latest["seconds"],
        finished=now.isoformat(timespec="seconds"),
        **facts,
    )
    tracker.finish(experiment.model_dump(exclude={"config"}))
    return experiment


def run(arguments: argparse.Namespace) -> None:
    path = arguments.config or CONFIGS / f"{arguments.peft}.yaml"
    config, out = read_config(path, SftConfig), arguments.out or Path("runs") / arguments.peft
    if arguments.push:
        check_repository(arguments.push)
    if experiment := train(arguments, config, path.stem, out):
        folder = record_experiment(experiment, out)
        print(f"{experiment.id}: validation accuracy {experiment.validation_score}; the adapter is in {folder}")
        if arguments.push:
            print(f"Pushed to {push(folder, arguments.push, experiment.id)}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.sft", description=__doc__)
    parser.add_argument("--peft", choices=get_args(Technique), default="lora", help="the fine-tuning method")
    parser.add_argument(
        "--encoder", type=model_folder, metavar="DIR", help="a run or release that makes the shortlists"
    )
    parser.add_argument("--push", metavar="OWNER/NAME", help="upload the adapter to this Hub repository")
    add_run_arguments(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: run(arguments))


if __name__ == "__main__":
    sys.exit(main())
