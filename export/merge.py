"""Merge a run's adapter into its base, as a Hugging Face folder: python -m export.merge RUN --out DIR"""

import argparse
import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from peft import PeftModel

from export.gguf import model_folder
from router_mcp.errors import run_command
from router_mcp.state import check_new, partial_folder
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


def _merge_anew(run: Path, out: Path) -> None:
    check_new(out)
    with partial_folder(out) as partial:
        merge(run, partial)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m export.merge", description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN", help="the --out folder of training.sft")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: _merge_anew(arguments.run, arguments.out))


if __name__ == "__main__":
    sys.exit(main())
