"""A base model with an adapter merged in, as a Hugging Face folder."""

import json
import shutil
from pathlib import Path

import torch
from peft import PeftModel

from export.gguf import model_folder
from training.methods import load_model
from training.runs import adapter_of, read_run


def merge(run: Path, out: Path) -> None:
    """A QLoRA adapter goes onto the full-precision base. float16 keeps small updates that bfloat16 would round away."""
    base = read_run(run)["config"]["base"]
    model = PeftModel.from_pretrained(load_model(base, torch.float32), adapter_of(run)).merge_and_unload()
    model.to(torch.float16).save_pretrained(out)
    # The base's own files, and RoPE in both places: transformers 4 can't read what transformers 5 saves, and would
    # fall back on another rope_theta without a word.
    for name in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        if (file := model_folder(base) / name).exists():
            shutil.copyfile(file, out / name)
    config = json.loads((out / "config.json").read_bytes())
    if "rope_theta" in (rope := config.get("rope_parameters") or {}):
        config |= {"rope_theta": rope["rope_theta"], "rope_scaling": rope if rope["rope_type"] != "default" else None}
    (out / "config.json").write_text(json.dumps(config, indent=2) + "\n")
