"""Write a SmolLM2 chat model as a Q8_0 GGUF file, which llama-server can serve as a fallback."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download

from router_mcp.errors import InputError, ModelError, run_command
from router_mcp.release.manifest import BASE_FILES, BASE_WEIGHTS, CONFIG, TOKENIZER
from router_mcp.release.weights import Tensors

TOKENIZER_CONFIG = "tokenizer_config.json"
SMOLLM_VOCABULARY = 49_152


def _files(model: str) -> dict[str, Path]:
    names = (*BASE_FILES, TOKENIZER_CONFIG)
    if Path(model).is_dir():
        return {name: Path(model, name) for name in names}
    try:
        return {name: Path(hf_hub_download(model, name)) for name in names}
    except Exception as error:  # the Hub client lets its HTTP library's errors through
        raise ModelError(f"can't download {model} ({type(error).__name__}); check the id and the network") from error


def _add_tokenizer(writer: gguf.GGUFWriter, files: dict[str, Path]) -> None:
    tokenizer = json.loads(files[TOKENIZER].read_bytes())
    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(files[TOKENIZER_CONFIG].read_bytes())["chat_template"])


def write_gguf(model: str, out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists; give another --out")
    files = _files(model)
    config = json.loads(files[CONFIG].read_bytes())
    if (config.get("model_type"), config.get("vocab_size")) != ("llama", SMOLLM_VOCABULARY):
        raise InputError(f"{model} is not a SmolLM2; convert it with llama.cpp's own converter")
    heads, groups = config["num_attention_heads"], config["num_key_value_heads"]

    partial = out.with_name(f".{out.name}.partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(groups)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base((config.get("rope_parameters") or config)["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    _add_tokenizer(writer, files)

    tensors, quantised = Tensors(files[BASE_WEIGHTS]), gguf.GGMLQuantizationType.Q8_0
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name in sorted(tensors.header.keys() - {"__metadata__"}):
        tensor = tensors[name]
        if count := {"q_proj": heads, "k_proj": groups}.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, where transformers pairs a head's first half with its second.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        target = str(names.get_name(name, try_suffixes=(".weight",)))
        if tensor.ndim == 1:
            writer.add_tensor(target, tensor)
        else:
            writer.add_tensor(target, gguf.quantize(tensor, quantised), raw_dtype=quantised)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(out)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m export.gguf", description=__doc__)
    parser.add_argument("model", help="a Hub id or a folder, such as HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: write_gguf(arguments.model, arguments.out))


if __name__ == "__main__":
    sys.exit(main())
