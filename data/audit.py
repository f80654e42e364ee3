"""Check the corpus for duplicates, and training data for leaks into tests: python -m data.audit [SUITE ...]"""

import argparse
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from data.formats import Row, Suite, read_suite
from data.mix import read_source
from data.servers import CORPUS, Server, read_corpus
from router_mcp.errors import InputError, run_command
from router_mcp.selection.text import label

# Two texts are the same if they share this much of their words (Jaccard); each Chinese character is a word.
SAME = 0.8
# Shorter descriptions, such as "Delete a file", coincide without anyone copying.
COPIED_DESCRIPTION_WORDS = 8

# Products of one kind share a few obvious names; a list is copied if it shares this many, and this much of the shorter.
COPIED_NAMES, COPIED_SHARE = 6, 0.4

_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")


@dataclass(frozen=True)
class Finding:
    kind: str
    where: str
    twin: str


class _Texts:
    def __init__(self, texts: Iterable[tuple[str, str]] = ()) -> None:
        self._by_word: dict[str, list[tuple[str, frozenset[str]]]] = defaultdict(list)
        for key, text in texts:
            self.add(key, text)

    def add(self, key: str, text: str) -> None:
        for word in (words := frozenset(_words(text))):
            self._by_word[word].append((key, words))

    def twin(self, text: str) -> str | None:
        words = frozenset(_words(text))
        # A twin lacks only so many of the words, so it has one of the rarest.
        rarest = sorted(words, key=lambda word: (len(self._by_word[word]), word))[: int(len(words) * (1 - SAME)) + 2]
        near = (entry for word in rarest for entry in self._by_word[word])
        return next((key for key, other in near if len(words & other) >= SAME * len(words | other)), None)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _whole(row: Row) -> str:
    return " ".join([*(turn.content for turn in row.history), row.request])


def duplicates(servers: Sequence[Server]) -> Iterator[Finding]:
    seen: dict[tuple[str, ...], str] = {}
    for row in (row for server in servers for row in server.rows):
        # Word order counts here: "dollars to euros" and "euros to dollars" are both worth having.
        if (twin := seen.setdefault(tuple(_words(_whole(row))), row.id)) != row.id:
            yield Finding("duplicate", row.id, twin)


def leaks(servers: Sequence[Server], suite: Suite) -> Iterator[Finding]:
    requests = _Texts((row.id, _whole(row)) for row in suite.rows)
    descriptions = _Texts((key, tool.description) for key, tool in suite.tools.items())
    for server in servers:
        for row in server.rows:
            if twin := requests.twin(_whole(row)):
                yield Finding("leak", row.id, f"{suite.name} {twin}")
        for key, tool in server.tools.items():
            long_enough = len(_words(tool.description)) >= COPIED_DESCRIPTION_WORDS
            if long_enough and (twin := descriptions.twin(tool.description)):
                yield Finding("copied tool", key, f"{suite.name} {twin}")


def copied_lists(servers: Sequence[Server], suite: Suite) -> Iterator[Finding]:
    real: dict[str, set[frozenset[str]]] = defaultdict(set)
    for tool in suite.tools.values():
        if tool.server:
            real[tool.server].add(frozenset(label(tool).split()))
    for server in servers:
        names = {frozenset(label(tool).split()) for tool in server.tools.values()}
        # A prefix on every name doesn't make a list one's own.
        names |= {name - frozenset.intersection(*names) for name in names}
        for twin, theirs in real.items():
            if len(names & theirs) >= max(COPIED_NAMES, COPIED_SHARE * min(len(server.tools), len(theirs))):
                yield Finding("copied list", f"{server.area or server.source}/{server.name}", f"{suite.name} {twin}")


def audit(corpus: Path, suites: Sequence[Path], training_suites: Path | None = None) -> int:
    servers = read_corpus(corpus)
    findings = list(duplicates(servers))
    if training_suites:
        names = sorted(path.parent.name for path in training_suites.glob("*/tools.jsonl"))
        if not names:
            raise InputError(f"{training_suites} has no suites; make them with `python -m data.sources`")
        servers += [server for name in names for server in read_source(training_suites, name)]
    for suite in map(read_suite, suites):
        findings += [*leaks(servers, suite), *copied_lists(servers, suite)]
    for finding in findings:
        print(f"{finding.kind}: {finding.where} = {finding.twin}")
    subsets = Counter(row.subset for server in servers for row in server.rows)
    print(f"{len(servers)} servers, {sum(len(server.tools) for server in servers)} tools, {subsets.total()} requests")
    print(", ".join(f"{subset} {count}" for subset, count in subsets.most_common()))
    print(f"{len(findings)} findings; suites checked for leaks: {len(suites)}")
    return 1 if findings else 0


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m data.audit", description=__doc__)
    parser.add_argument("suites", nargs="*", type=Path, metavar="SUITE", help="a test suite's folder, or a dataset")
    parser.add_argument("--corpus", type=Path, default=CORPUS, metavar="DIR", help="another corpus than ours")
    parser.add_argument(
        "--suites",
        dest="training_suites",
        type=Path,
        metavar="DIR",
        help="also check the training suites in this folder",
    )
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: audit(arguments.corpus, arguments.suites, arguments.training_suites))


if __name__ == "__main__":
    sys.exit(main())
