"""A Llama's or a Qwen's weights as a GGUF file, without torch."""

import json
import re
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from router_mcp.errors import ModelError
from router_mcp.release.convert.architecture import Architecture
from router_mcp.release.convert.weights import Weights

_TYPES = {
    "F16": (gguf.GGMLQuantizationType.F16, gguf.LlamaFileType.MOSTLY_F16),
    "Q8_0": (gguf.GGMLQuantizationType.Q8_0, gguf.LlamaFileType.MOSTLY_Q8_0),
}
_FAMILIES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
}
# llama.cpp knows the rules that split text into words by name. Each is told by a piece of its JSON.
_SPLITTERS = {
    '"individual_digits": true': "smollm",
    r"\\p{N}{1,3}": "llama-bpe",
    r"|\\p{N}|": "qwen2",
    '"use_regex": true': "gpt-2",
}
_Q8_BLOCK = 32


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], size: int) -> None:
    model, kind = tokenizer["model"], gguf.TokenType
    if model.get("type") != "BPE":
        raise ModelError("only a BPE tokenizer can be written to GGUF; convert this model with llama.cpp's converter")
    sentencepiece = bool(model.get("byte_fallback"))
    entries = {
        place: (text, kind.BYTE if sentencepiece and re.fullmatch(r"<0x..>", text) else kind.NORMAL)
        for text, place in model["vocab"].items()
    }
    entries |= {
        t["id"]: (t["content"], kind.CONTROL if t["special"] else kind.USER_DEFINED) for t in tokenizer["added_tokens"]
    }
    # Qwen's output layer has more rows than it has tokens.
    tokens, kinds = zip(*(entries.get(place, (f"[PAD{place}]", kind.UNUSED)) for place in range(size)), strict=True)
    writer.add_tokenizer_model("llama" if sentencepiece else "gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    if sentencepiece:
        # Pieces are listed in the order of their merges, which is all that their scores say.
        writer.add_token_scores([-float(place) for place in range(size)])
        return
    rules = json.dumps(tokenizer["pre_tokenizer"])
    if not (splitter := next((name for piece, name in _SPLITTERS.items() if piece in rules), None)):
        raise ModelError("the tokenizer splits text in a way unknown here; convert it with llama.cpp's converter")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in model["merges"]])
    writer.add_add_bos_token(splitter == "llama-bpe")


def write_gguf(
    config: dict[str, Any], weights: Weights, tokenizer: Path, out: Path, kind: str, template: str = ""
) -> None:
    """`kind` is F16 or Q8_0, and `template` the chat template."""
    shape, (number_type, file_type) = Architecture.of(config), _TYPES[kind]
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f".{out.name}.partial")
    writer = gguf.GGUFWriter(partial, shape.family, use_temp_file=True)
    writer.add_file_type(file_type)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(shape.layers)
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.hidden)
    writer.add_feed_forward_length(shape.intermediate)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.groups)
    writer.add_key_length(shape.width)
    writer.add_value_length(shape.width)
    writer.add_layer_norm_rms_eps(shape.epsilon)
    writer.add_rope_freq_base(shape.rope["rope_theta"])
    if config.get("bos_token_id") is not None:
        writer.add_bos_token_id(config["bos_token_id"])
    if config.get("eos_token_id") is not None:
        writer.add_eos_token_id(int(np.ravel(config["eos_token_id"])[-1]))
    _add_tokenizer(writer, json.loads(tokenizer.read_bytes()), config["vocab_size"])
    if template:
        writer.add_chat_template(template)
    if shape.slowing is not None:
        writer.add_tensor("rope_freqs.weight", shape.slowing)

    names = gguf.get_tensor_name_map(_FAMILIES[shape.family], shape.layers)
    for name in weights.names:
        if not (target := names.get_name(name, try_suffixes=(".weight", ".bias"))):
            raise ModelError(f"the tensor {name} has no place in a GGUF file; is this a plain {shape.family} model?")
        tensor, count = weights[name], {"q_proj": shape.heads, "k_proj": shape.groups}.get(name.split(".")[-2])
        if count and shape.family in ("llama", "smollm3"):
            # For these, llama.cpp rotates neighbouring pairs, where transformers pairs a head's two halves.
            tensor = tensor.reshape(count, 2, shape.width // 2, -1).swapaxes(1, 2).reshape(tensor.shape)
        if tensor.ndim == 1:
            writer.add_tensor(target, tensor)
        elif tensor.shape[1] % _Q8_BLOCK:
            writer.add_tensor(target, tensor.astype(np.float16))
        else:
            writer.add_tensor(target, gguf.quantize(tensor, number_type), raw_dtype=number_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(out)
