"""Write a Llama or a Qwen as a GGUF file: python -m export.gguf MODEL --out FILE [--type Q8_0]"""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import snapshot_download

from router_mcp.errors import ModelError, run_command
from router_mcp.release.backends import LLAMA, check_backend
from router_mcp.release.convert.gguf_writer import write_gguf
from router_mcp.release.convert.weights import Weights
from router_mcp.release.manifest import CONFIG, TOKENIZER
from router_mcp.state import check_new

TYPES = ("F16", "Q8_0", "Q4_K_M")


def model_folder(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    try:
        return Path(
            snapshot_download(model, allow_patterns=["config.json", "tokenizer*.json", "*.jinja", "model*.safetensors"])
        )
    except Exception as error:  # the Hub client lets its HTTP library's errors through
        raise ModelError(f"can't download {model} ({type(error).__name__}); check the id and the network") from error


def _chat_template(folder: Path) -> str:
    if (file := folder / "chat_template.jinja").exists():
        return file.read_text(encoding="utf-8")
    file = folder / "tokenizer_config.json"
    return str(json.loads(file.read_bytes()).get("chat_template") or "") if file.exists() else ""


def _quantise(source: Path, out: Path) -> None:
    """The gguf package can't write K-quants."""
    import ctypes

    import llama_cpp as llama

    from router_mcp.engines.llama import start_llama

    start_llama()
    options, partial = llama.llama_model_quantize_default_params(), out.with_name(f".{out.name}.partial")
    options.ftype = llama.LLAMA_FTYPE_MOSTLY_Q4_K_M
    if llama.llama_model_quantize(os.fsencode(source), os.fsencode(partial), ctypes.byref(options)):
        raise ModelError(f"llama.cpp can't quantise {source}; check the free disk space")
    partial.replace(out)


def export_gguf(model: str, out: Path, kind: str, adapter: Path | None = None) -> None:
    """`adapter` is a release's, and is merged in."""
    check_new(out)
    if kind == "Q4_K_M":
        check_backend(LLAMA, None)
        full = out.with_name(f".{out.name}.F16")
        full.unlink(missing_ok=True)
        try:
            export_gguf(model, full, "F16", adapter)
            return _quantise(full, out)
        finally:
            full.unlink(missing_ok=True)
    folder = model_folder(model)
    try:
        config, weights = json.loads((folder / CONFIG).read_bytes()), Weights(folder, adapter)
        write_gguf(config, weights, folder / TOKENIZER, out, kind, _chat_template(folder))
    except (ValueError, LookupError, TypeError) as error:
        raise ModelError(f"{folder} is damaged ({type(error).__name__}: {error!s:.200}); get it again") from error


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m export.gguf", description=__doc__)
    parser.add_argument("model", help="a Hub id or a folder, such as HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument("--type", choices=TYPES, default="Q8_0")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: export_gguf(arguments.model, arguments.out, arguments.type))


if __name__ == "__main__":
    sys.exit(main())
