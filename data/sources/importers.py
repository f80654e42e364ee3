"""One function for each source: from its files to the records of a suite's files."""

import csv
import hashlib
import io
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from data.formats import numbered_lines
from data.requests import REQUESTS, servers_named
from data.sources.repositories import Files
from router_mcp.selection.inputs import NONE

Entry = dict[str, Any]
# By file name.
Converted = dict[str, list[Entry]]

# The source has only the intents' names. These descriptions are model-written.
CLINC_INTENTS = Path(__file__).parent / "clinc150.txt"
CLINC_ROWS = {"train": 40, "val": 5, "test": 10}
CLINC_DIALOGUE_CONTROL = ("yes", "no", "cancel", "repeat", "maybe")
# What the crawler found where a page has no description.
NO_DESCRIPTION = ("Description not available", "Deploy Server ")
MAX_REQUEST_CHARS = 2_000
PAIRS_A_LANGUAGE = 2_500


def _tools(server: str, listed: Iterable[Entry]) -> Iterator[Entry]:
    seen: dict[str, str] = {}
    for tool in listed:
        name, description = tool["name"], (tool.get("description") or "").strip()
        if description.startswith(NO_DESCRIPTION):
            continue
        key = f"{server}/{name}"
        if name in seen:
            if seen[name] == description:
                continue
            key += f"#{hashlib.md5(description.encode(), usedforsecurity=False).hexdigest()[:6]}"
        seen.setdefault(name, description)
        schema = {"input_schema": tool["input_schema"]} if tool.get("input_schema") else {}
        yield {"id": key, "server": server, "name": name, "description": description, **schema}


def _request(number: int, text: str, answer: str, subset: str) -> Entry:
    return {"id": str(number), "user_request": text, "answer": answer, "subset": subset, "lang": "en"}


def mcp_registries(files: Files) -> Converted:
    """The servers that we have written requests for."""
    listed: dict[str, list[Entry]] = {}
    for path in sorted(path for path in files if path.endswith("_labeled.json")):
        name = PurePosixPath(path).name.partition(".")[2].removesuffix("_labeled.json").lstrip("@")
        about = json.loads(files[path])["metadata"]
        # A crawled page's parameters are unreliable, so only a live list's are kept.
        crawled = [{**tool, "input_schema": None} for tool in about["server_info_crawled"].get("tools") or ()]
        listed.setdefault(name, (about.get("remote_server_response") or {}).get("tools") or crawled)
    for package, entry in json.loads(files["indexes/packages-list.json"]).items():
        if not listed.get(name := package.lstrip("@").replace("/", "_")):
            listed[name] = list((entry.get("tools") or {}).values())
    wanted = servers_named(REQUESTS / "mcp_registries")
    return {"tools.jsonl": [tool for name, own in listed.items() if name in wanted for tool in _tools(name, own)]}


def mcp_servers(files: Files) -> Converted:
    wanted = servers_named(REQUESTS / "mcp_servers")
    servers = [server for server in json.loads(files["tests/data/mcp_tools_cleaned.json"]) if server["name"] in wanted]
    return {"tools.jsonl": [tool for server in servers for tool in _tools(server["name"], server["tools"])]}


def metatool(files: Files) -> Converted:
    descriptions = json.loads(files["dataset/plugin_des.json"]) | json.loads(files["dataset/big_tool_des.json"])
    answers: dict[str, set[str]] = defaultdict(set)
    for line in csv.DictReader(io.StringIO(files["dataset/data/all_clean_data.csv"].decode())):
        answers[line["Query"].strip()].add(line["Tool"])
    for entry in json.loads(files["dataset/tmp_dataset/Task1.json"]):
        if entry["label"] == "negative":
            answers[entry["query"].strip()].add(NONE)
    pairs = [(text, min(own)) for text, own in answers.items() if len(own) == 1 and 0 < len(text) <= MAX_REQUEST_CHARS]
    used = {answer for _, answer in pairs}
    return {
        "tools.jsonl": [{"id": n, "name": n, "description": text} for n, text in descriptions.items() if n in used],
        "requests.jsonl": [
            _request(number, text, answer, "awareness_negative" if answer == NONE else "single_tool")
            for number, (text, answer) in enumerate(pairs)
        ],
    }


def clinc150(files: Files) -> Converted:
    """Intents without a description are small talk, which needs no tool."""
    described = dict(line.split(" | ") for _, line in numbered_lines(CLINC_INTENTS))
    domains = {name: domain for domain, names in json.loads(files["data/domains.json"]).items() for name in names}
    source = json.loads(files["data/data_oos_plus.json"])
    labelled = [(text, NONE, "out_of_scope") for split in CLINC_ROWS for text, _ in source[f"oos_{split}"]]
    for split, most in CLINC_ROWS.items():
        taken: Counter[str] = Counter()
        for text, intent in source[split]:
            taken[intent] += 1
            if taken[intent] <= most and intent not in CLINC_DIALOGUE_CONTROL:
                domain = domains[intent]
                labelled.append(
                    (text, f"{domain}/{intent}", domain) if intent in described else (text, NONE, "chitchat")
                )
    return {
        "tools.jsonl": [
            {"id": f"{domain}/{name}", "server": domain, "name": name, "description": described[name]}
            for name, domain in domains.items()
            if name in described
        ],
        "requests.jsonl": [_request(number, *each) for number, each in enumerate(labelled)],
    }


def _captions(page: bytes) -> dict[str, str]:
    """By the command line that each explains, without its placeholders, which are translated too."""
    examples = re.findall(r"^- (.+?)\s*[:：]?\n\n`(.+)`$", page.decode(errors="replace"), re.MULTILINE)
    return {re.sub(r"\{\{.*?\}\}", "", command): re.sub(r"[\[\]]", "", caption) for caption, command in examples}


def tldr_parallel(files: Files) -> Converted:
    pairs: dict[str, list[Entry]] = defaultdict(list)
    for path in sorted(files):
        folder, _, page = path.partition("/")
        if (language := folder.partition(".")[2]) and f"pages/{page}" in files:
            english = _captions(files[f"pages/{page}"])
            for command, text in _captions(files[path]).items():
                if english.get(command, text) != text and not command.startswith("tldr "):
                    pair = {"en": english[command], "text": text, "lang": language, "page": PurePosixPath(page).stem}
                    pairs[language].append(pair)
    chance = random.Random(0)
    return {"pairs.jsonl": [p for own in pairs.values() for p in chance.sample(own, min(len(own), PAIRS_A_LANGUAGE))]}
