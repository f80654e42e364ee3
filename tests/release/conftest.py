"""A whole release of tiny random models, made without torch, and a stand-in for the Hub that has its base models."""

import json
import shutil
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from router_mcp.release.convert.decoder import write_decoder
from router_mcp.release.convert.encoder import write_encoder
from router_mcp.release.convert.weights import Weights
from router_mcp.release.manifest import BASE_FILES, BUNDLED, Part, file_hash, read_manifest
from router_mcp.release.prepared import seal

HIDDEN, WIDE, LAYERS, HEADS, VOCABULARY = 64, 128, 2, 4, 258
CONFIG = {"hidden_size": HIDDEN, "intermediate_size": WIDE, "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
CONFIG |= {"layer_norm_eps": 1e-5, "rms_norm_eps": 1e-5, "max_position_embeddings": 512, "pad_token_id": 1}
CONFIG |= {"num_key_value_heads": 2, "tie_word_embeddings": True}


def encoder_shapes(kind):
    base = {"embeddings.word_embeddings.weight": (VOCABULARY, HIDDEN)}
    base |= {"embeddings.position_embeddings.weight": (514, HIDDEN)}
    base |= {
        "embeddings.token_type_embeddings.weight": (2, HIDDEN),
        "encoder.relative_attention_bias.weight": (32, HEADS),
    }
    if kind == "bert":
        attention, norm = ("self.query", "self.key", "self.value", "output.dense"), "output.LayerNorm"
    else:
        attention, norm = ("attn.q", "attn.k", "attn.v", "attn.o"), "LayerNorm"
    layer = {f"attention.{name}": (HIDDEN, HIDDEN) for name in attention}
    layer |= {"intermediate.dense": (WIDE, HIDDEN), "output.dense": (HIDDEN, WIDE)}
    layer |= {f"attention.{norm}": (HIDDEN,), "output.LayerNorm": (HIDDEN,)}
    modules = {f"encoder.layer.{at}.{name}": shape for at in range(LAYERS) for name, shape in layer.items()}
    for name, shape in (modules | {"embeddings.LayerNorm": (HIDDEN,)}).items():
        base |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return base, {"whole.weight": (HIDDEN, HIDDEN), "token.weight": (128, HIDDEN), "weight.weight": (1, HIDDEN)}


def decoder_shapes():
    layer = {f"self_attn.{name}_proj": (HIDDEN if name in "qo" else HIDDEN // 2, HIDDEN) for name in "qkvo"}
    layer |= {"mlp.gate_proj": (WIDE, HIDDEN), "mlp.up_proj": (WIDE, HIDDEN), "mlp.down_proj": (HIDDEN, WIDE)}
    layer |= {"input_layernorm": (HIDDEN,), "post_attention_layernorm": (HIDDEN,)}
    base = {f"model.layers.{at}.{name}.weight": shape for at in range(LAYERS) for name, shape in layer.items()}
    statistics = {f"{name}.input": (2, shape[1]) for name, shape in base.items() if "proj" in name}
    return base | {"model.embed_tokens.weight": (VOCABULARY, HIDDEN), "model.norm.weight": (HIDDEN,)}, statistics


def random_tensors(shapes, seed, dtype=np.float32):
    chance = np.random.default_rng(seed)
    around_one = ("norm.weight", ".input")
    return {
        name: chance.normal(name.lower().endswith(around_one), 0.1, shape).astype(dtype)
        for name, shape in shapes.items()
    }


def byte_tokenizer():
    letters = ["<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({letter: at for at, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    return tokenizer


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """`release` is the release's folder, and `bases / NAME` a base model's."""
    release, bases = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("bases")
    manifest = read_manifest(BUNDLED).model_copy(update={"version": "toy", "parts": {}})
    for seed, (name, kind) in enumerate({"encoder": "mpnet", "small_model": "llama", "multilingual": "bert"}.items()):
        (base := bases / kind).mkdir()
        shapes, adapter = decoder_shapes() if kind == "llama" else encoder_shapes(kind)
        dtype = ml_dtypes.bfloat16 if kind == "llama" else np.float32
        save_file(random_tensors(shapes, seed, dtype), base / "model.safetensors")
        save_file(random_tensors(adapter, seed), release / f"{name}.safetensors")
        (base / "config.json").write_text(json.dumps(CONFIG | {"model_type": kind}))
        byte_tokenizer().save(str(base / "tokenizer.json"))
        manifest.parts[name] = Part(
            base=f"toy/{kind}",
            revision="1" * 40,
            base_hashes={file: file_hash(base / file) for file in BASE_FILES},
            adapter=f"{name}.safetensors",
            adapter_hash=file_hash(release / f"{name}.safetensors"),
        )
    manifest.write(release)
    return SimpleNamespace(release=release, bases=bases)


@pytest.fixture(scope="session")
def toy_folder(toy, tmp_path_factory):
    """The toy release, prepared. Tests must leave it as it is."""
    folder, manifest = tmp_path_factory.mktemp("prepared"), read_manifest(toy.release)
    for name, part in manifest.parts.items():
        base = toy.bases / part.base.removeprefix("toy/")
        config, weights = json.loads((base / "config.json").read_bytes()), Weights(base, toy.release / part.adapter)
        (write_decoder if name == "small_model" else write_encoder)(config, weights, folder / name)
        shutil.copy(base / "tokenizer.json", folder / name)
    manifest.write(folder)
    seal(folder)
    return folder


@pytest.fixture
def hub(toy, http_server, run_module, tmp_path, monkeypatch):
    """Serves this process and its children. `send(name, request, content)` may send otherwise than asked."""
    from huggingface_hub import constants

    hub = SimpleNamespace(downloads=[], starts=[], ranges=True, send=lambda name, request, content: content)

    def answer(request):
        _, _, base, _, _, file = request.path.split("/")
        name, content = f"{base}/{file}", (toy.bases / base / file).read_bytes()
        start = int(request.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-")) if hub.ranges else 0
        hub.downloads.append(name)
        hub.starts.append(start)
        if start >= len(content):
            return 416, {}, b""
        headers = {"Content-Length": len(content) - start}
        return 206 if start else 200, headers, hub.send(name, request, content[start:])

    url = http_server(answer)
    for name, value in {"HF_ENDPOINT": url, "HF_HUB_CACHE": tmp_path / "empty", "HF_HUB_OFFLINE": 0}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)

    def pull(*arguments, status=0, **env):
        return run_module("router_mcp", "pull", "--model", toy.release, *arguments, status=status, **env)

    hub.pull = pull
    return hub
