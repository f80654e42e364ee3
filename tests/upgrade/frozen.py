"""The files of release 0.2.0, and what it means for today's to keep to them."""

import ast
import json
from importlib import import_module
from pathlib import Path

from tests.upgrade.surface import ATTRIBUTE, flags, members, shape

FROZEN = Path(__file__).with_name("0.2.0")


def frozen(name):
    return json.loads((FROZEN / name).read_bytes())


def losses(old, new, place=""):
    """Where `new` lacks something of `old`, or has another value. More keys are no loss."""
    if isinstance(old, dict) and isinstance(new, dict):
        missing = [f"{place}/{key} is gone" for key in old if key not in new]
        return missing + [loss for key in old if key in new for loss in losses(old[key], new[key], f"{place}/{key}")]
    if isinstance(old, list) and isinstance(new, list | tuple) and len(old) == len(new):
        return losses(dict(enumerate(old)), dict(enumerate(new)), place)
    return [] if old == new else [f"{place} was {old!r}, and is {new!r}"]


class _Parameters:
    def __init__(self, signature):
        self.is_async = signature.startswith("async ")
        given = ast.parse(f"def f{signature.removeprefix('async ')}: pass").body[0].args
        self.by_place = [each.arg for each in (*given.posonlyargs, *given.args)]
        self.by_name = {each.arg for each in (*given.args, *given.kwonlyargs)}
        self.needed_by_place = len(self.by_place) - len(given.defaults)
        keywords = zip(given.kwonlyargs, given.kw_defaults, strict=True)
        self.needed_by_name = {each.arg for each, default in keywords if default is None}
        self.any_more = {kind for kind in ("vararg", "kwarg") if getattr(given, kind)}


def takes_every_call(old_signature, new_signature):
    if ATTRIBUTE in (old_signature, new_signature):
        return old_signature == new_signature
    old, new = _Parameters(old_signature), _Parameters(new_signature)
    return (
        old.is_async == new.is_async
        and old.by_place == new.by_place[: len(old.by_place)]
        and old.by_name <= new.by_name
        and old.any_more <= new.any_more
        and old.needed_by_place >= new.needed_by_place
        and old.needed_by_name >= new.needed_by_name
    )


def broken_names(path, names):
    module, broken = import_module(path), []
    for name, old in names.items():
        first, _, member = name.partition(".")
        if not (thing := getattr(module, first, None)):
            broken += [] if member else [f"{path}:{name} is gone; if it has moved, add it to router_mcp/moves.py"]
        elif not (new := members(thing).get(member) if member else shape(thing)):
            broken.append(f"{path}:{name} is gone")
        elif not takes_every_call(old, new):
            broken.append(f"{path}:{name} was {old}, and is {new}")
    return broken


def broken_flags(command, old_flags):
    new_flags = flags(command)
    broken = [
        f"{name} is new, and required" for name, new in new_flags.items() if new["required"] and name not in old_flags
    ]
    for name, old in old_flags.items():
        if not (new := new_flags.get(name)):
            broken.append(f"{name} is gone")
            continue
        takes_as_many = new["takes"] == old["takes"] or (old["takes"], new["takes"]) in ((None, "?"), ("+", "*"))
        keeps_choices = not new["choices"] or (old["choices"] and set(old["choices"]) <= set(new["choices"]))
        if not takes_as_many or not keeps_choices or new["required"] > old["required"]:
            broken.append(f"{name} was {old}, and is {new}")
    return broken
