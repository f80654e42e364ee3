"""Fine-tune the small model on packed tool blocks: python -m training.sft --peft lora"""

import argparse
import random
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model
from peft.helpers import disable_input_dtype_casting
from pydantic import Field
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, PrinterCallback, TrainerCallback
from trl import SFTConfig, SFTTrainer

from data.mix import load_mix
from data.servers import Server
from router_mcp.errors import run_command
from router_mcp.selection.evidence import SHORTLIST
from router_mcp.selection.prompt import BlockPrompt, plain_text_tokenizer
from training.config import CONFIGS, Lora, RunConfig, add_run_arguments, read_config
from training.decisions import Shortlister
from training.encoder import load_encoder
from training.encoder_model import Encoder
from training.lessons import Lesson, make_lessons
from training.loop import LOG_STEPS, device, fast_bfloat16, log, on_gpu
from training.packing import ATTENTION, CPU_BAND, GPU_BAND, Pack, answer_logits, pack
from training.runs import ADAPTER, read_run, start_run


class SftConfig(RunConfig):
    lesson_rows: int = Field(default=48, gt=0)
    lesson_tools: int = Field(default=14, gt=0)
    lessons_per_step: int = Field(default=1, gt=0)
    shortlist: int = Field(default=SHORTLIST, gt=0)
    # Makes the shortlists when no --encoder is given.
    shortlist_base: str = "sentence-transformers/all-MiniLM-L6-v2"
    validation_lessons: int = Field(default=8, ge=0)
    # Processes that make the packs. A GPU waits for fewer than three.
    workers: int = Field(default=0, ge=0)


def load_base(base: str, dtype: torch.dtype = torch.float32) -> tuple[Any, BlockPrompt]:
    model = AutoModelForCausalLM.from_pretrained(base, dtype=dtype, attn_implementation=ATTENTION)
    return model, BlockPrompt(plain_text_tokenizer(AutoTokenizer.from_pretrained(base).backend_tokenizer.to_str()))


def with_lora(model: Any, lora: Lora) -> Any:
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=lora.rank,
        lora_alpha=lora.alpha,
        lora_dropout=lora.dropout,
        target_modules=["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"],
        layers_to_transform=list(range(lora.first_layer, model.config.num_hidden_layers)),
    )
    return get_peft_model(model, config)


class BlockTrainer(SFTTrainer):
    """SFT whose loss covers only the answer, and only where the offered labels differ."""

    prompt: BlockPrompt

    def compute_loss(self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, **_: Any) -> Tensor:
        packed: Pack = inputs["pack"]
        head = self.model.get_output_embeddings().weight
        choices, verdicts = answer_logits(model, head, self.prompt, packed)
        right = torch.from_numpy(packed.right).to(head.device)
        metrics = self._metrics["train" if self.model.training else "eval"]
        for name, logits in (("choice", choices), ("verdict", verdicts), ("both", choices + verdicts)):
            metrics[f"{name}_accuracy"] += right.gather(1, logits.argmax(dim=1, keepdim=True))[:, 0].tolist()
        both = torch.stack([choices, verdicts])
        return (both.logsumexp(dim=2) - both.masked_fill(~right, -torch.inf).logsumexp(dim=2)).sum(dim=0).mean()


class LocalLog(TrainerCallback):
    def __init__(self, out: Path) -> None:
        self._out, self._started = out, time.monotonic()

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if state.is_world_process_zero:
            figures = {name: round(float(value), 5) for name, value in logs.items()}
            seconds = round(time.monotonic() - self._started)
            log(self._out, {"step": state.global_step, "of": state.max_steps, **figures, "seconds": seconds})


def lessons_of(servers: Sequence[Server], config: SftConfig, epochs: int) -> list[Lesson]:
    chance = random.Random(config.seed)
    passes = (make_lessons(servers, config.lesson_rows, config.lesson_tools, chance) for _ in range(epochs))
    return [lesson for lessons in passes for lesson in lessons if lesson.tools]


def last_checkpoint(out: Path) -> str | None:
    # The trainer writes its state last, so a checkpoint without it was interrupted.
    whole = [path.parent for path in out.glob("checkpoint-*/trainer_state.json")]
    return str(max(whole, key=lambda path: int(path.name.split("-")[1]))) if whole else None


def train(arguments: argparse.Namespace) -> None:
    config = read_config(arguments.config or CONFIGS / f"{arguments.peft}.yaml", SftConfig)
    out = arguments.out or Path("runs") / arguments.peft
    split = load_mix(config.data, arguments.suites, {"en"}, config.seed)
    lessons = lessons_of(split.train, config, config.epochs)
    lessons = lessons[: arguments.max_steps and arguments.max_steps * config.lessons_per_step]
    held_out = lessons_of(split.validation, config, 1)[: min(config.validation_lessons, len(lessons))]
    start_run(out, config, split.train, -(-len(lessons) // config.lessons_per_step))

    torch.manual_seed(config.seed)
    encoder = load_encoder(arguments.encoder) if arguments.encoder else Encoder(config.shortlist_base, Lora())
    encoder = encoder.to(device()).eval()
    shortlisters = [Shortlister(encoder, each, config.shortlist, config.seed) for each in (lessons, held_out)]
    del encoder
    model, prompt = load_base(config.base, torch.bfloat16 if fast_bfloat16() else torch.float32)
    if arguments.init:
        read_run(arguments.init)
        model = PeftModel.from_pretrained(model, arguments.init / ADAPTER, is_trainable=True)
    else:
        model = with_lora(model, config.lora)

    band = GPU_BAND if on_gpu() else CPU_BAND

    def collate(batch: list[dict[str, int]]) -> dict[str, Pack]:
        decisions = [decision for each in batch for decision in shortlisters[each["split"]].decisions(each["at"])]
        return {"pack": pack(prompt, decisions, band)}

    def dataset(number: int, size: int) -> Dataset:
        return Dataset.from_dict({"split": [number] * size, "at": list(range(size))})

    trainer = BlockTrainer(
        model=model,
        args=SFTConfig(
            output_dir=str(out),
            num_train_epochs=1,
            per_device_train_batch_size=config.lessons_per_step,
            per_device_eval_batch_size=config.lessons_per_step,
            dataloader_num_workers=config.workers,
            train_sampling_strategy="sequential",
            learning_rate=config.learning_rate,
            adam_beta2=0.98,
            warmup_steps=0.09,
            logging_steps=LOG_STEPS,
            save_steps=config.save_steps,
            eval_strategy="steps" if held_out and on_gpu() else "no",
            eval_steps=config.save_steps,
            save_total_limit=2,
            seed=config.seed,
            use_cpu=not on_gpu(),
            bf16=fast_bfloat16(),
            activation_checkpointing=False,
            dataloader_pin_memory=False,
            dataset_kwargs={"skip_prepare_dataset": True},
            remove_unused_columns=False,
            prediction_loss_only=True,
            disable_tqdm=True,
            report_to="none",
        ),
        processing_class=AutoTokenizer.from_pretrained(config.base),
        data_collator=collate,
        train_dataset=dataset(0, len(lessons)),
        eval_dataset=dataset(1, len(held_out)) if held_out else None,
        callbacks=[LocalLog(out)],
    )
    trainer.prompt = prompt
    trainer.remove_callback(PrinterCallback)
    if checkpoint := last_checkpoint(out):
        log(out, {"resumed_at": Path(checkpoint).name})
    # PEFT would widen each adapter's input to float32 only for autocast to narrow it again.
    with disable_input_dtype_casting(model, active=fast_bfloat16()):
        trainer.train(resume_from_checkpoint=checkpoint)
    trainer.save_model(str(out / ADAPTER))
    if held_out:
        trainer.evaluate()


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.sft", description=__doc__)
    parser.add_argument("--peft", choices=["lora"], default="lora", help="the fine-tuning method")
    parser.add_argument("--encoder", type=Path, metavar="DIR", help="an encoder run that makes the shortlists")
    add_run_arguments(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: train(arguments))


if __name__ == "__main__":
    sys.exit(main())
