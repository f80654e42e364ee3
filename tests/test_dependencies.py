"""pyproject.toml declares what is imported, and constraints.txt pins it."""

import sys
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.sources import FILES, PACKAGES, ROOT, imports_of

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
EVERYTHING = [*PROJECT["dependencies"], *(line for lines in EXTRAS.values() for line in lines)]
DISTRIBUTIONS = {
    "dotenv": "python-dotenv",
    "llama_cpp": "llama-cpp-python",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
    **dict.fromkeys(("pywintypes", "win32api", "win32con", "win32job"), "pywin32"),
}


def undeclared(module, requirements):
    names = {each.partition(".")[0] for each in imports_of(module)} - sys.stdlib_module_names - set(PACKAGES)
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    return [(module, name) for name in names if canonicalize_name(DISTRIBUTIONS.get(name, name)) not in declared]


def test_the_product_imports_only_its_dependencies():
    found = []
    for module in (module for module in FILES if module.startswith("router_mcp")):
        extra = EXTRAS["llama"] if "llama" in module or "gguf" in module else []
        found += undeclared(module, PROJECT["dependencies"] + extra)
    assert found == []


def test_the_research_packages_import_only_what_an_extra_declares():
    assert [each for module in FILES for each in undeclared(module, EVERYTHING)] == []


def test_each_dependency_is_pinned_to_a_version_that_it_admits():
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = (Requirement(line) for line in lines if not line.startswith("#"))
    versions = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in pins}
    wanted = [each for each in map(Requirement, EVERYTHING) if not each.marker and each.name != PROJECT["name"]]
    assert [str(each) for each in wanted if versions.get(canonicalize_name(each.name), "0") not in each.specifier] == []
    assert {canonicalize_name(each.name) for each in wanted} <= set(versions), "run scripts/pin"
