"""Fixtures for the tests that need what scripts/install-export-tools installs."""

import functools
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what}; run scripts/install-export-tools")
    return found


@pytest.fixture(scope="session")
def with_torch():
    """For a test that needs torch, in a file whose other tests don't."""
    require(find_spec("torch"), "torch is not installed")


@pytest.fixture(scope="session")
def llama():
    require(find_spec("llama_cpp"), "llama-cpp-python is not installed")


@pytest.fixture(scope="session")
def llama_program():
    return lambda name: require(shutil.which(name), f"{name} is not on PATH")


@pytest.fixture(scope="session")
def optimum():
    require((Path(__file__).parents[1] / ".venv-optimum/installed").exists(), "optimum is not installed")


@pytest.fixture(scope="session")
def chat_gguf(llama, tmp_path_factory):
    """chat_gguf(kind) is a real chat model as a GGUF file. Each kind is exported once, into a folder of its own."""
    from export.gguf import export_gguf

    folder = tmp_path_factory.mktemp("gguf")

    @functools.cache
    def export(kind):
        export_gguf(CHAT_MODEL, file := folder / kind / "model.gguf", kind)
        return file

    yield export
    shutil.rmtree(folder)
