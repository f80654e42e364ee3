"""Our modules, and what each imports, read from the source without running it."""

import ast
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = ("router_mcp", "data", "training", "evaluation", "export", "bench")
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for package in PACKAGES
    for file in sorted((ROOT / package).rglob("*.py"))
}


@cache
def tree_of(module):
    return ast.parse(FILES[module].read_bytes())


@cache
def imports_of(module):
    """Wherever they stand: in a function, or only for types, an import still ties two modules together."""
    found = set()
    for node in ast.walk(tree_of(module)):
        if isinstance(node, ast.Import):
            found |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            found |= {path if (path := f"{node.module}.{each.name}") in FILES else node.module for each in node.names}
    return found
