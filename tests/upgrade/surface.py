"""What programs can be written against: functions, classes and flags.

To freeze a release, run this file with that release on PYTHONPATH: python surface.py FOLDER
"""

import argparse
import ast
import functools
import inspect
import json
import sys
from importlib import import_module
from pathlib import Path
from unittest import mock

PACKAGES = ("router_mcp", "data", "training", "evaluation", "export", "bench")
ATTRIBUTE = "attribute"


def _is_ours(thing):
    return thing.__module__.partition(".")[0] in PACKAGES


def shape(function):
    """Its signature without types, and with `...` for each default: "async (a, *, b=...)"."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        # A subclass of a built-in class, such as an error.
        return "(*args)"
    parameters = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in signature.parameters.values()
    ]
    text = str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")
    return f"async {text}" if inspect.iscoroutinefunction(function) else text


def members(cls):
    """The shape of each public method of ours, and ATTRIBUTE for each field and property."""
    found = {}
    for base in filter(_is_ours, reversed(cls.__mro__)):
        found |= dict.fromkeys(inspect.get_annotations(base), ATTRIBUTE)
        for name, member in vars(base).items():
            if isinstance(member, property | functools.cached_property):
                found[name] = ATTRIBUTE
            elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                found[name] = shape(getattr(cls, name))
    return {name: each for name, each in found.items() if not name.startswith("_")}


def flags(command):
    """For "router-mcp select" or "training.sft": what each flag and each positional argument takes."""

    class Parsed(Exception):
        pass

    def stop(parser, *_):
        raise Parsed(parser)

    program, *arguments = command.split()
    module = import_module("router_mcp.cli.main" if program == "router-mcp" else program)
    if not hasattr(module, "main"):
        module = import_module(f"{program}.__main__")
    try:
        with mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop):
            module.main(arguments)
    except Parsed as parsed:
        actions = parsed.args[0]._actions
    positional = [action for action in actions if not action.option_strings]
    return {
        name: {"takes": action.nargs, "required": action.required, "choices": list(map(str, action.choices or ()))}
        for action in actions
        for name in action.option_strings or [f"argument {positional.index(action) + 1}"]
        if name not in ("-h", "--help")
    }


def _freeze(folder):
    root, names = Path(import_module("router_mcp").__file__).parent.parent, {}
    commands = ["router-mcp", *(f"router-mcp {name}" for name in import_module("router_mcp.cli.main").COMMANDS)]
    for file in sorted(file for package in PACKAGES for file in (root / package).rglob("*.py")):
        path = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        source, names[path] = file.read_text(encoding="utf-8"), {}
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and node.name[0] != "_":
                thing = getattr(import_module(path), node.name)
                names[path][node.name] = shape(thing)
                if inspect.isclass(thing):
                    names[path] |= {f"{node.name}.{name}": each for name, each in members(thing).items()}
        if "main" in names[path] and "ArgumentParser(" in source and not path.startswith("router_mcp"):
            commands.append(path.removesuffix(".__main__"))
    (folder / "names.json").write_text(json.dumps(names, indent=1) + "\n")
    lines = (f" {json.dumps(command)}: {json.dumps(flags(command))}" for command in commands)
    (folder / "flags.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    _freeze(Path(sys.argv[1]))
