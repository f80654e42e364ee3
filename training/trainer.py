"""TRL's SFTTrainer, with our layouts' batches and losses."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from transformers import PrinterCallback
from trl import SFTConfig, SFTTrainer

from training import methods
from training.course import SftConfig
from training.layouts import Layout
from training.loop import LOG_STEPS, fast_bfloat16, on_gpu

STATE = "training_state.pt"
Examples = Callable[[int], Sequence[Any]]


def last_checkpoint(out: Path) -> str | None:
    # The trainer writes its own state last, so a checkpoint without it was interrupted.
    whole = [path.parent for path in out.glob("checkpoint-*/trainer_state.json")]
    return str(max(whole, key=lambda path: int(path.name.split("-")[1]))) if whole else None


def trainer_arguments(config: SftConfig, out: Path) -> SFTConfig:
    return SFTConfig(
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
        eval_steps=config.save_steps,
        save_total_limit=2,
        seed=config.seed,
        use_cpu=not on_gpu(),
        bf16=fast_bfloat16(),
        activation_checkpointing=False,
        dataloader_pin_memory=False,
        ddp_find_unused_parameters=False,
        dataset_kwargs={"skip_prepare_dataset": True},
        remove_unused_columns=False,
        prediction_loss_only=True,
        disable_tqdm=True,
        report_to="none",
    )


class Trainer(SFTTrainer):
    """A dataset's row only points to a lesson. `parts` has the examples and lesson counts to train and validate."""

    def __init__(
        self, model: Any, tokenizer: Any, layout: Layout, arguments: SFTConfig, parts: Sequence[tuple[Examples, int]]
    ) -> None:
        def collate(rows: list[dict[str, int]]) -> dict[str, Any]:
            return {"batch": layout.batch([example for row in rows for example in parts[row["part"]][0](row["at"])])}

        train, validation = (
            Dataset.from_dict({"part": [part] * size, "at": list(range(size))}) if size else None
            for part, (_, size) in enumerate(parts)
        )
        # On a CPU, validating at every checkpoint would take as long as the training between them.
        arguments.eval_strategy = "steps" if validation and on_gpu() else "no"
        super().__init__(model, arguments, collate, train, validation, processing_class=tokenizer)
        self._layout = layout
        self.remove_callback(PrinterCallback)
        if methods.is_adalora(model):
            self.add_callback(methods.Pruning())
        for weight in methods.trainable(model).values():
            # TRL narrows a 4-bit model's adapter to bfloat16, in which small updates are lost.
            weight.data = weight.data.float()

    def compute_loss(self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, **_: Any) -> Tensor:
        loss, hits = self._layout.loss(model, self.model.get_output_embeddings().weight, inputs["batch"])
        metrics = self._metrics["train" if self.model.training else "eval"]
        for name, flags in hits.items():
            metrics[name] += self.accelerator.gather_for_metrics(flags, use_gather_object=True)
        if self.model.training and methods.is_adalora(self.model):
            distance = methods.orthogonality(self.model)
            metrics["orthogonality"].append(distance.item())
            metrics["rank"] = [methods.mean_rank(self.model)]
            return loss + self.model.active_peft_config.orth_reg_weight * distance
        return loss

    def _save(self, output_dir: str, state_dict: Any = None) -> None:
        Path(output_dir).mkdir(parents=True, exist_ok=True)
        torch.save(methods.training_state(self.model), Path(output_dir, STATE))

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        state = torch.load(Path(resume_from_checkpoint, STATE), map_location=self.args.device)
        methods.restore_training_state(self.model, state)
