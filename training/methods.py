"""The three ways to fine-tune: LoRA, QLoRA and AdaLoRA."""

import copy
from pathlib import Path
from typing import Any, Literal

import torch
from peft import AdaLoraConfig, LoraConfig, PeftModel, get_peft_model
from pydantic import Field, model_validator
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig, TrainerCallback

from router_mcp.errors import InputError
from router_mcp.selection.models.prompt import BlockPrompt, plain_text_tokenizer
from training.config import Lora, Section
from training.experiments import Technique
from training.loop import device, fast_bfloat16
from training.packing import ATTENTION
from training.starting_points import StartingPoint

_NO_ADALORA_ONWARD = "--init can't go on with AdaLoRA, whose schedule spans one run; train again from the base"


class Quantisation(Section):
    double: bool = True
    # `auto` is bfloat16 where the hardware has it. Elsewhere that is emulated, and many times slower than float32.
    compute: Literal["auto", "bfloat16", "float32"] = "auto"

    @property
    def compute_type(self) -> torch.dtype:
        rounded = fast_bfloat16() if self.compute == "auto" else self.compute == "bfloat16"
        return torch.bfloat16 if rounded else torch.float32


class AdaLora(Section):
    """Starts from `lora.rank`. The schedule is in shares of the run, so it fits a run of any length."""

    target_rank: int = Field(default=8, gt=0)
    warm_up: float = Field(default=0.15, ge=0)
    final: float = Field(default=0.3, ge=0)
    prunings: int = Field(default=20, gt=0)
    orthogonality: float = Field(default=0.1, ge=0)

    @model_validator(mode="after")
    def _leaves_time_to_prune(self) -> "AdaLora":
        if self.warm_up + self.final >= 1:
            raise ValueError("warm_up and final must add up to less than 1")
        return self


def load_tokenizer(base: str, revision: str | None = None) -> Any:
    try:
        return AutoTokenizer.from_pretrained(base, revision=revision)
    except Exception as error:  # the Hub client lets its HTTP library's errors through
        raise InputError(
            f"can't load {base} ({type(error).__name__}); check the id, your access to it, and the network"
        ) from error


def load_model(
    base: str,
    dtype: torch.dtype,
    attention: str | None = None,
    nf4: Quantisation | None = None,
    revision: str | None = None,
) -> Any:
    options: dict[str, Any] = {"dtype": dtype, "attn_implementation": attention, "revision": revision}
    if nf4:
        options["device_map"] = {"": torch.cuda.current_device() if device().type == "cuda" else "cpu"}
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=nf4.double,
            bnb_4bit_compute_dtype=nf4.compute_type,
        )
    try:
        model = AutoModelForCausalLM.from_pretrained(base, **options)
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"can't load {base} ({reason}); give the Hub id or folder of a causal model") from error
    for module in model.modules() if nf4 else ():
        # bitsandbytes would repack the weights in the first validation pass, into a form that it can't train.
        module.support_avx512bf16_for_cpu = False
    return model


def load_block_model(base: str, nf4: Quantisation | None = None) -> tuple[Any, BlockPrompt]:
    """At full precision, for reading packs."""
    model, tokenizer = load_model(base, torch.float32, ATTENTION, nf4), AutoTokenizer.from_pretrained(base)
    return model, BlockPrompt(plain_text_tokenizer(tokenizer.backend_tokenizer.to_str()))


def with_adapter(model: Any, technique: Technique, lora: Lora, adalora: AdaLora, steps: int) -> Any:
    layers = tuple(f".layers.{layer}." for layer in range(lora.first_layer, model.config.num_hidden_layers))
    linear = [name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)]
    targets = [name for name in linear if any(layer in name for layer in layers)]
    if not targets:
        raise InputError(f"the model has no layer from {lora.first_layer} on; lower lora.first_layer")
    shared = dict(task_type="CAUSAL_LM", lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules=targets)  # noqa: C408
    if technique != "adalora":
        return get_peft_model(model, LoraConfig(r=lora.rank, **shared))
    if adalora.target_rank >= lora.rank:
        raise InputError("adalora.target_rank must be below lora.rank, which is the initial rank")
    first, last = int(adalora.warm_up * steps), int(adalora.final * steps)
    if steps - last < 2:
        raise InputError(f"AdaLoRA can't prune in {steps} steps; train for more, or lower adalora.final")
    config = AdaLoraConfig(
        init_r=lora.rank,
        target_r=adalora.target_rank,
        tinit=first,
        tfinal=last,
        deltaT=max(1, (steps - first - last) // adalora.prunings),
        total_step=steps,
        orth_reg_weight=adalora.orthogonality,
        **shared,
    )
    return get_peft_model(model, config)


def continued(model: Any, adapter: Path, technique: Technique) -> Any:
    model = PeftModel.from_pretrained(model, adapter, is_trainable=True)
    if technique == "adalora" or is_adalora(model):
        raise InputError(_NO_ADALORA_ONWARD)
    return model


def continued_from_release(model: Any, start: StartingPoint, technique: Technique) -> Any:
    if technique == "adalora":
        raise InputError(_NO_ADALORA_ONWARD)
    model = with_adapter(model, technique, start.lora, AdaLora(), 0)
    model.load_state_dict({name.removeprefix("body."): value for name, value in start.tensors.items()}, strict=False)
    return model


def freeze_below(model: Any, count: int) -> None:
    """The backward pass then ends above the lowest `count` layers."""
    if count >= (layers := model.config.num_hidden_layers):
        raise InputError(f"the model has only {layers} layers; lower `frozen_layers` from {count}")
    for name, weight in trainable(model).items():
        if any(f".layers.{layer}." in name for layer in range(count)):
            weight.requires_grad_(False)


def is_adalora(model: Any) -> bool:
    return isinstance(model.active_peft_config, AdaLoraConfig)


def trainable(model: Any) -> dict[str, Tensor]:
    return {name: value for name, value in model.named_parameters() if value.requires_grad}


def orthogonality(model: Any) -> Tensor:
    """How far AdaLoRA's singular vectors are from orthonormal. PEFT adds this only to the model's own loss."""
    sides = [v if "lora_A" in name else v.T for name, v in trainable(model).items() if "lora_E" not in name]
    distances = []
    with torch.autocast(sides[0].device.type, enabled=False):
        for shape in dict.fromkeys(side.shape for side in sides):
            stack = torch.stack([side for side in sides if side.shape == shape])
            distances.append(torch.linalg.matrix_norm(stack @ stack.mT - torch.eye(shape[0], device=stack.device)))
    return torch.cat(distances).mean()


class Pruning(TrainerCallback):
    """Neither Trainer nor TRL prunes. It must happen in this hook, since the gradients are gone by the next."""

    def on_optimizer_step(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        model.base_model.update_and_allocate(state.global_step + 1)


def mean_rank(model: Any) -> float:
    config = model.active_peft_config
    return (
        sum(map(sum, config.rank_pattern.values())) / len(config.rank_pattern) if config.rank_pattern else config.init_r
    )


def training_state(model: Any) -> dict[str, Any]:
    """All that a resumed run needs. PEFT's own files drop AdaLoRA's pruned ranks, which may yet come back."""
    state: dict[str, Any] = {"weights": trainable(model)}
    if is_adalora(model):
        allocator = model.base_model.rankallocator
        state["importance"] = (allocator.ipt, allocator.exp_avg_ipt, allocator.exp_avg_unc)
        state["ranks"] = copy.deepcopy(model.active_peft_config.rank_pattern)
    return state


def restore_training_state(model: Any, state: dict[str, Any]) -> None:
    model.load_state_dict(state["weights"], strict=False)
    if is_adalora(model):
        allocator = model.base_model.rankallocator
        allocator.ipt, allocator.exp_avg_ipt, allocator.exp_avg_unc = state["importance"]
        model.active_peft_config.rank_pattern = state["ranks"]
