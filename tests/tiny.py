"""A whole release made by the real commands, from tiny random base models with the real tokenizers."""

import functools
import json
import os
import shutil
from types import SimpleNamespace

import pytest

REVISION = "1" * 40
LORA = {"rank": 4, "alpha": 8}


def save_to_hub_cache(cache, name, model, tokenizer):
    repository = cache / f"models--tiny--{name}"
    model.save_pretrained(repository / "snapshots" / REVISION)
    tokenizer.save_pretrained(repository / "snapshots" / REVISION)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(REVISION)


@pytest.fixture(scope="session")
def tiny_hub(tmp_path_factory):
    import torch
    import transformers as hf

    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    size = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
    size["initializer_range"] = 0.1
    words = hf.AutoTokenizer.from_pretrained("sentence-transformers/all-mpnet-base-v2")
    pieces = hf.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    llama = hf.LlamaConfig(vocab_size=len(pieces), num_key_value_heads=2, tie_word_embeddings=True, **size)
    for name, model, tokenizer in (
        ("mpnet", hf.MPNetModel(hf.MPNetConfig(vocab_size=len(words), **size)), words),
        ("bert", hf.BertModel(hf.BertConfig(vocab_size=len(words), **size)), words),
        ("llama", hf.LlamaForCausalLM(llama).to(torch.bfloat16), pieces),
    ):
        save_to_hub_cache(folder / "hub", name, model, tokenizer)
    env = {"HF_HUB_CACHE": folder / "hub", "HF_HUB_OFFLINE": 1, "OMP_NUM_THREADS": 1}

    def base(name):
        return folder / "hub" / f"models--tiny--{name}" / "snapshots" / REVISION

    return SimpleNamespace(folder=folder, env=env, base=base)


@pytest.fixture(scope="session")
def quantised_llama(tiny_hub):
    from evaluation import quantise

    out = tiny_hub.folder / "quantised"
    assert quantise.main([str(tiny_hub.base("llama")), "--out", str(out)]) == 0
    return out


@pytest.fixture(scope="session")
def tiny(tiny_hub, run_module):
    folder, env = tiny_hub.folder, tiny_hub.env

    def command(module, base, **config):
        config = {"base": f"tiny/{base}", "lora": LORA, "learning_rate": 0.01, "save_steps": 5, **config}
        (file := folder / f"{module}.yaml").write_text(json.dumps(config))
        return [f"training.{module}", "--config", file, "--max-steps", "20"]

    commands = {
        "encoder": command("encoder", "mpnet", lesson_rows=12),
        "sft": [*command("sft", "llama", lesson_rows=12, validation_lessons=1), "--encoder", folder / "encoder"],
        "multilingual": [*command("multilingual", "bert"), "--teacher", folder / "encoder"],
    }
    for name, arguments in commands.items():
        run_module(*arguments, "--out", folder / name, **env)
    runs = ["--encoder", folder / "encoder", "--small-model", folder / "sft", "--multilingual", folder / "multilingual"]
    run_module("training.assemble", *runs, "--out", folder / "release", **env)
    return SimpleNamespace(folder=folder, release=folder / "release", env=env, commands=commands, base=tiny_hub.base)


@pytest.fixture(scope="session")
def tuned(tiny_hub):
    """tuned(method, layout, **config) trains in this process, once for each set of arguments, and gives the folder."""
    from training import sft

    # Relative, as the audit lets no absolute path be published.
    base = os.path.relpath(shutil.copytree(tiny_hub.base("llama"), tiny_hub.folder / "llama"))

    @functools.cache
    def tune(method, layout="blocks", steps=20, **config):
        name = "-".join(map(str, (method, layout, steps, *config.values())))
        settings = {"base": base, "layout": layout, "data": {"corpus": 0, "generated": 200}}
        settings |= {"lora": LORA, "learning_rate": 0.01, "lesson_rows": 4, "shortlist": 3, "save_steps": 5}
        settings["adalora"] = {"target_rank": 2, **config}
        (file := tiny_hub.folder / f"{name}.yaml").write_text(json.dumps(settings))
        out = tiny_hub.folder / name
        assert sft.main(["--peft", method, "--config", str(file), "--max-steps", str(steps), "--out", str(out)]) == 0
        return out

    return tune
