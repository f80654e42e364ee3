"""What a folder may hold if it is to be published."""

import re
from collections.abc import Iterator
from pathlib import Path

from router_mcp.errors import InputError

# Everything that a release, a prepared folder, an export or an adapter is made of.
ALLOWED = re.compile(
    r"manifest\.json|contents\.json|README\.md|LICENSE|NOTICE|run\.json|log\.jsonl|experiment\.json|parity\.json"
    r"|adapter_config\.json|(adapter_model|encoder|small_model|multilingual)\.safetensors"
    r"|((encoder|small_model|multilingual)/)(model\.onnx|model\.data|(embeddings|outputs)\.npy|tokenizer\.json|model\.gguf)"
    r"|(gguf/)?[\w.-]+-(F16|Q8_0|Q4_K_M)\.gguf"
    r"|(merged|optimum)/(model(-\d+-of-\d+)?\.safetensors|model\.onnx(_data)?|chat_template\.jinja|merges\.txt"
    r"|(config|generation_config|tokenizer|tokenizer_config|special_tokens_map|vocab|model\.safetensors\.index)\.json)"
)
WEIGHTS = (".safetensors", ".gguf", ".onnx", ".onnx_data", ".data", ".npy", ".pt", ".bin", ".ckpt")
MAX_TEXT_BYTES, MAX_WEIGHT_BYTES = 32 * 2**20, 16 * 2**30
# Weights carry text only in their header.
HEADER_BYTES = 2**16
# Vocabularies hold every kind of string.
_VOCABULARIES = ("tokenizer.json", "vocab.json", "merges.txt")
_FINDINGS = {
    "a credential": re.compile(
        rb"\b(hf_[A-Za-z0-9]{30,}|gh[pousr]_[A-Za-z0-9]{30,}|sk-[\w-]{20,}|AKIA[A-Z0-9]{16}|wandb_v1_\w{20,})"
        rb"|-----BEGIN [A-Z ]*PRIVATE KEY|://[^\s/:@\"]+:[^\s/@\"]+@"
        rb"|(?i:(api[_-]?key|password|secret|access[_-]?token)\W{1,4}[\w-]{16,})"
    ),
    "an absolute path": re.compile(
        rb"(?:^|[\s\"'=`(])(/[\w.-]{2,}(?:/[\w.-]+)+|[A-Z]:\\{1,2}[\w.-]{3,}\\)", re.MULTILINE
    ),
}


def _files(folder: Path) -> list[tuple[str, Path]]:
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}; give a release, an export or an adapter")
    paths = sorted(path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return [(path.relative_to(folder).as_posix(), path) for path in paths]


def _problems(name: str, path: Path) -> Iterator[str]:
    """A finding never quotes what it found, which may be a secret."""
    weights = path.suffix in WEIGHTS
    if path.is_symlink() or not path.is_file():
        yield f"{name} is a link or a special file"
    elif not ALLOWED.fullmatch(name):
        yield f"{name} {'holds stray weights' if weights else 'is not on the allow-list'}"
    elif path.stat().st_size > (limit := MAX_WEIGHT_BYTES if weights else MAX_TEXT_BYTES):
        yield f"{name} is larger than {limit // 2**20} MB"
    elif path.name not in _VOCABULARIES and path.suffix not in (".onnx", ".onnx_data", ".data", ".npy"):
        with path.open("rb") as file:
            content = file.read(HEADER_BYTES if weights else -1)
        for what, pattern in _FINDINGS.items():
            if found := pattern.search(content):
                line = content.count(b"\n", 0, found.end()) + 1
                yield f"{name}, line {line}, has {what}"


def audit(folder: Path) -> list[str]:
    return [problem for name, path in _files(folder) for problem in _problems(name, path)]


def publishable(folder: Path) -> list[str]:
    """The files on the allow-list. Raises if one of them must not be published."""
    allowed = [(name, path) for name, path in _files(folder) if ALLOWED.fullmatch(name)]
    if problems := [problem for name, path in allowed for problem in _problems(name, path)]:
        raise InputError(f"{folder} can't be published: {'; '.join(problems)}. Correct that, and try again")
    if not allowed:
        raise InputError(f"{folder} has nothing to publish; give a release, an export or an adapter")
    return [name for name, _ in allowed]
