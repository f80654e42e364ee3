"""Fixtures for the tests that need what scripts/install-export-tools installs."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what}; run scripts/install-export-tools")
    return found


@pytest.fixture(scope="session")
def llama():
    require(find_spec("llama_cpp"), "llama-cpp-python is not installed")


@pytest.fixture(scope="session")
def llama_program():
    return lambda name: require(shutil.which(name), f"{name} is not on PATH")


@pytest.fixture(scope="session")
def optimum():
    require((Path(__file__).parents[1] / ".venv-optimum/installed").exists(), "optimum is not installed")
