"""Request templates: reading them, filling them in, and giving each to one split."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from data.formats import at_line, numbered_lines
from router_mcp.errors import InputError
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.text import label

REFERENCE = Path(__file__).parent / "reference.txt"
GENERIC = Path(__file__).parent / "generic.txt"
SPLITS = {"train": 0.8, "validation": 0.1, "test": 0.1}
ANY_TOOL = "*"

_CHOICE = re.compile(r"\(([^()]*\|[^()]*)\)")
_SLOT = re.compile(r"\{(\w+)\}")
_OPENINGS = ("", "", "", "", "hey, ", "ok, ", "please, ", "um, ", "quick one: ", "right, ")
_CLOSINGS = ("", "", "", "", ".", ", please", ", thanks", "!")


@dataclass(frozen=True)
class Template:
    """A `literal` one is a user's example, in which brackets mean nothing."""

    text: str
    literal: bool = False

    def fill(self, slots: Mapping[str, Sequence[str]], chance: random.Random) -> str:
        if self.literal:
            return self.text
        text = _CHOICE.sub(lambda match: chance.choice(match[1].split("|")), self.text)
        return _SLOT.sub(lambda match: chance.choice(slots[match[1]]), text)


@dataclass
class Phrases:
    """By tool name, or `none`."""

    slots: dict[str, list[str]] = field(default_factory=dict)
    templates: dict[str, list[Template]] = field(default_factory=dict)
    descriptions: dict[str, list[Template]] = field(default_factory=dict)

    def slots_for(self, tool: Tool | None) -> dict[str, list[str]]:
        if tool is None:
            return self.slots
        does = re.split(r"(?<=[.!?])\s|\n", tool.description.strip())[0].rstrip(".") or label(tool)
        return {**self.slots, "does": [does[0].lower() + does[1:]]}


def read_phrases(path: Path) -> Phrases:
    phrases, name = Phrases(), None
    for number, line in numbered_lines(path):
        with at_line(path, number):
            if slot := re.fullmatch(r"slot (\w+):(.+)", line):
                phrases.slots[slot[1]] = [value.strip() for value in slot[2].split("|")]
            elif line == "none:" or line.startswith("tool:"):
                name = line.removeprefix("tool:").strip() if line != "none:" else NONE
            elif name is None:
                raise InputError("a template must come under `tool: NAME` or `none:`")
            elif unknown := set(_SLOT.findall(line)) - {*phrases.slots, *(() if name == NONE else ["does"])}:
                raise InputError(f"there is no slot {min(unknown)}; define it above, as `slot {min(unknown)}: a | b`")
            else:
                table = phrases.descriptions if line.startswith("also:") else phrases.templates
                table.setdefault(name, []).append(Template(line.removeprefix("also:").strip()))
    return phrases


def phrases_for(tools: Sequence[Tool], path: Path | None) -> Phrases:
    """A tool's own templates and examples; the generic ones if those are too few to give each split one."""
    phrases, generic = read_phrases(path) if path else Phrases(), read_phrases(GENERIC)
    if unknown := phrases.templates.keys() - {NONE, *(tool.name for tool in tools)}:
        raise InputError(f"{path} has templates for {min(unknown)!r}, which is not in the catalog; correct the name")
    for tool in tools:
        examples = [Template(text, literal=True) for text in tool.examples if text.strip()]
        phrases.templates.setdefault(tool.name, []).extend(examples)
        phrases.descriptions.setdefault(tool.name, generic.descriptions[ANY_TOOL])
    for name in (*(tool.name for tool in tools), NONE):
        if len(set(phrases.templates.setdefault(name, []))) < len(SPLITS):
            phrases.templates[name] += generic.templates[NONE if name == NONE else ANY_TOOL]
    return phrases


def split_templates(phrases: Phrases, chance: random.Random) -> dict[str, dict[str, list[Template]]]:
    """For each split, each tool's templates. One that several tools share is in the same split for all of them."""
    homes: dict[str, str] = {}
    for templates in phrases.templates.values():
        texts = list(dict.fromkeys(template.text for template in templates))
        new = [text for text in chance.sample(texts, len(texts)) if text not in homes]
        for split in ("test", "validation"):
            wanted = max(1, round(len(texts) * SPLITS[split])) - sum(homes.get(text) == split for text in texts)
            homes |= {new.pop(): split for _ in range(min(wanted, len(new)))}
        homes |= dict.fromkeys(new, "train")
    return {
        split: {name: [t for t in templates if homes[t.text] == split] for name, templates in phrases.templates.items()}
        for split in SPLITS
    }


def as_spoken(request: str, chance: random.Random) -> str:
    text = chance.choice(_OPENINGS) + request + ("" if request[-1] in ".?!" else chance.choice(_CLOSINGS))
    return text[0].upper() + text[1:] if chance.random() < 0.5 else text


def essence(request: str) -> str:
    """What is left of a request without case, punctuation and courtesies, so that those can't pass for variety."""
    text = request.lower()
    text = next((text.removeprefix(each) for each in _OPENINGS if each and text.startswith(each)), text)
    text = next((text.removesuffix(each) for each in _CLOSINGS if each and text.endswith(each)), text)
    return " ".join(re.findall(r"\w+", text))
