"""The rules of docs/architecture.md."""

import ast
import re
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import pytest

from tests.sources import FILES, PACKAGES, ROOT, imports_of, tree_of

ARROWS = {
    "": ["bench > export > evaluation > training > data > router_mcp"],
    "router_mcp.": [
        "cli > serving > upstreams > protocol",
        "cli > install > config",
        "serving > background > router > release > engines > selection",
    ],
}
MOST_MODULES = 14
IMPORTS = [(module, each) for module in FILES for each in imports_of(module) if each.partition(".")[0] in PACKAGES]


def cycle_among(imports, part_of, arrows=()):
    """A cycle among the parts that `part_of` puts modules into, told as the imports that make it. Or nothing."""
    graph, reasons = defaultdict(set), {}
    for module, imported in imports:
        if (source := part_of(module)) and (target := part_of(imported)) and source != target:
            graph[source].add(target)
            reasons[source, target] = f"{module} imports {imported}"
    for chain in arrows:
        for source, target in pairwise(chain.split(" > ")):
            graph[source].add(target)
            reasons[source, target] = f"{source} stands above {target}"
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return [reasons[pair] for pair in pairwise(reversed(error.args[1]))]
    return []


def child_of(prefix):
    return lambda module: module.startswith(prefix) and module.removeprefix(prefix).partition(".")[0]


@pytest.mark.parametrize("prefix", ARROWS)
def test_packages_import_one_way_and_along_the_arrows(prefix):
    assert cycle_among(IMPORTS, child_of(prefix), ARROWS[prefix]) == []


def test_sibling_subpackages_import_one_way():
    packages = {module for module, file in FILES.items() if file.name == "__init__.py"}
    for parent in packages:
        siblings = [
            pair for pair in IMPORTS if all(f"{parent}.{child_of(f'{parent}.')(each)}" in packages for each in pair)
        ]
        assert cycle_among(siblings, child_of(f"{parent}.")) == []


def test_no_modules_import_each_other_in_a_circle():
    assert cycle_among(IMPORTS, lambda module: module) == []


def test_an_import_against_the_arrows_is_found():
    upwards = [("router_mcp.selection.text", "router_mcp.release.pull")]
    assert "router_mcp.selection.text imports router_mcp.release.pull" in cycle_among(
        upwards, child_of("router_mcp."), ARROWS["router_mcp."]
    )


def test_our_own_code_uses_no_former_path():
    assert [pair for pair in IMPORTS if pair[1] not in FILES] == []


def test_no_folder_of_the_product_has_much_more_than_a_dozen_modules():
    modules = (name for name, file in FILES.items() if name.startswith("router_mcp.") and file.stem[0] != "_")
    counts = Counter(name.rpartition(".")[0] for name in modules)
    # It has one module for each command.
    del counts["router_mcp.cli"]
    assert {folder: count for folder, count in counts.items() if count > MOST_MODULES} == {}


PROVISIONAL = {"middleware", "add_method", "__context__"}
# These would bring the SDK's private streams, and their `last_context`. Our transports have streams of their own.
TRANSPORTS = {"mcp.client.stdio", "mcp.client.sse", "mcp.client.streamable_http"}
STANDARD = {"_exit", "_replace", "_asdict", "_fields"}
PRIVATE = re.compile(r"_[^_]\w*")


def defined_names(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.Name(name, ast.Store()):
                yield name
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def unstable_names(module):
    """The SDK's provisional names, and private names that are not this module's or a base class's of ours."""
    tree, used = tree_of(module), set()
    inherited = {name for each in imports_of(module) if each in FILES for name in defined_names(tree_of(each))}
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name("self") | ast.Call(ast.Name("super")), name) if name in inherited:
                pass
            case ast.Attribute(owner, "run") if "dispatcher" in ast.unparse(owner).lower():
                yield "the dispatcher's run"
            case ast.Attribute(_, name) | ast.Call(ast.Name("getattr" | "setattr"), [_, ast.Constant(name), *_]):
                used.add(name)
            case ast.ImportFrom(path, names) if path.startswith("mcp"):
                yield from filter(PRIVATE.fullmatch, [*path.split("."), *(each.name for each in names)])
            case ast.Import(names):
                yield from (each.name for each in names if each.name.startswith("mcp") and "._" in each.name)
    yield from used & PROVISIONAL
    yield from imports_of(module) & TRANSPORTS
    yield from filter(PRIVATE.fullmatch, used - STANDARD - set(defined_names(tree)))


def test_one_module_alone_touches_the_sdks_private_or_provisional_names():
    product = (module for module in FILES if module.startswith("router_mcp"))
    found = {module: names for module in product if (names := set(unstable_names(module)))}
    assert found.pop("router_mcp.protocol.sdk") >= {"_connection", "middleware"}
    assert found == {}


def test_the_page_names_files_that_exist():
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / "router_mcp" / path).exists()] == ["router_mcp/"]
