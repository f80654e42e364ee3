"""Tells the product's tests from the research packages', for `pytest --product` and for the order of a whole run."""

import re
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
RESEARCH_FOLDERS = {"data", "training", "evaluation", "export", "bench"}
RESEARCH_IMPORT = re.compile(r"^(from|import) (torch|transformers|training|export)\b", re.MULTILINE)
RESEARCH_FIXTURES = {"tiny_hub", "llama", "llama_program", "optimum", "with_torch"}


def is_research_file(path):
    if not path.is_relative_to(TESTS) or not path.match("test_*.py"):
        return False
    return path.relative_to(TESTS).parts[0] in RESEARCH_FOLDERS or bool(RESEARCH_IMPORT.search(path.read_text("utf-8")))


def pytest_addoption(parser):
    parser.addoption("--product", action="store_true", help="only the tests that need neither torch nor a compiler")


def pytest_ignore_collect(collection_path, config):
    return (config.getoption("product") and is_research_file(collection_path)) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """One worker takes all tests that share trained or exported models. The others go file by file."""
    files = set(filter(is_research_file, {item.path for item in items}))
    research = [item for item in items if item.path in files or RESEARCH_FIXTURES & set(item.fixturenames)]
    product = [item for item in items if item not in research]
    sharing = {item.path for item in research if RESEARCH_FIXTURES & set(item.fixturenames)}
    for item in items:
        shares = item in research and item.path in sharing
        item.add_marker(pytest.mark.xdist_group("research" if shares else item.path.stem))
    if config.getoption("product"):
        config.hook.pytest_deselected(items=research)
        research = []
    items[:] = research + product
