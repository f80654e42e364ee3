"""A program written against the product's 0.2.0 keeps working."""

import pickle
import subprocess
import sys
from importlib import import_module

import pytest

from router_mcp.moves import MOVES
from tests.mocks.processes import ROOT
from tests.upgrade.frozen import broken_flags, broken_names, frozen, takes_every_call

NAMES = {path: names for path, names in frozen("names.json").items() if path.startswith("router_mcp")}
FLAGS = {command: flags for command, flags in frozen("flags.json").items() if command.startswith("router-mcp")}
# These need the llama extra, so they are checked with the research packages.
WITH_LLAMA = [path for path in NAMES if "llama" in path or "gguf" in path]
PATHS = [path for path in NAMES if path not in WITH_LLAMA and not path.endswith("__main__")]


def test_every_function_class_and_method_takes_the_calls_that_it_took():
    assert len(PATHS) > 120
    assert [problem for path in PATHS for problem in broken_names(path, NAMES[path])] == []


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_takes_what_it_took(command):
    assert broken_flags(command, FLAGS[command]) == []


@pytest.mark.parametrize(
    ("new", "holds"),
    [
        ("(a, b=..., *, c=...)", True),
        ("(a=..., b=..., d=..., c=..., *, e=...)", True),
        ("(a, x=..., *, c=...)", False),
        ("(a, d=..., b=..., *, c=...)", False),
        ("(a, b, *, c=...)", False),
        ("(a, *, b=..., c=...)", False),
        ("(a, /, b=..., *, c=...)", False),
        ("(a, b=..., *, c=..., d)", False),
        ("(a, b=...)", False),
        ("async (a, b=..., *, c=...)", False),
        ("attribute", False),
    ],
)
def test_the_check_tells_an_addition_from_a_break(new, holds):
    assert takes_every_call("(a, b=..., *, c=...)", new) == holds


def test_a_star_import_gives_the_names_that_it_gave():
    missing = []
    for path in PATHS:
        exec(f"from {path} import *", given := {})
        missing += [f"{path}:{name}" for name in NAMES[path] if "." not in name and name not in given]
    assert missing == []


def test_a_former_module_is_the_one_that_took_its_place():
    from router_mcp.upstreams import child

    assert child is import_module("router_mcp.upstreams.transports.stdio")
    assert child.__name__ == child.__spec__.name == "router_mcp.upstreams.transports.stdio"
    with pytest.raises(AttributeError, match="no_such_name"):
        _ = child.no_such_name


def test_a_pickle_with_former_names_opens():
    from router_mcp.corrections import ShownTool

    earlier = pickle.dumps(ShownTool(name="a"), protocol=0).replace(b"\nShownTool\n", b"\nOffer\n")
    assert b"Offer" in earlier
    assert pickle.loads(earlier) == ShownTool(name="a")


def test_no_file_hides_behind_a_former_path():
    gone = (former for former in MOVES if ":" not in former)
    assert [former for former in gone if (ROOT / f"{former.replace('.', '/')}.py").exists()] == []


def python(code):
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_table_loads_nothing_until_it_is_asked():
    loaded = python("import sys, router_mcp; print(*(name for name in sys.modules if 'router_mcp' in name))")
    assert sorted(loaded.split()) == ["router_mcp", "router_mcp.moves"]


def test_a_module_that_became_a_package_still_gives_its_own_modules():
    code = "import sys; from router_mcp.selection.models import interface; print(interface.__name__, *sys.modules)"
    name, *loaded = python(code).split()
    assert name == "router_mcp.selection.models.interface"
    assert "router_mcp.selection.models.ensemble" not in loaded
