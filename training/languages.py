"""Fit the table by which the router tells languages in Latin script apart: python -m training.languages --suites DIR"""

import argparse
import io
import random
import sys
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import log_softmax

from data.formats import records
from data.mix import VALIDATION_SHARE, held_out, read_source
from data.requests import with_steps_as_rows
from data.servers import read_corpus
from router_mcp.errors import run_command
from router_mcp.selection import language
from router_mcp.selection.language import LATIN, TABLE, TABLE_ROWS, TABLE_SCALE, prose, table_rows, weighted_words
from router_mcp.selection.text import label
from router_mcp.state import write_atomically

OTHER_LATIN = ("it", "nl", "id", "pl", "tr", "cs", "sv", "ro", "no", "nb", "da", "fi", "bs", "uz")
# Everyday words, which the translated manuals lack. None is an English word or a common abbreviation.
EVERYDAY = {
    "es": "mis qué cuál cómo dónde cuándo cuánto muestra muéstrame dime dame quiero hoy mañana ayer hola gracias "
    "enciende pon correo correos tiempo llama envía ayuda tareas",
    "de": "ich mir mich mein meine meinen wie bitte zeig zeige kannst welche heute morgen gestern danke schalte mach "
    "wetter termine uhr wann wo nachricht aufgaben",
    "fr": "je mes moi quel quelle quels peux montre aujourd hui demain hier bonjour merci allume éteins mets météo "
    "heure envoie appelle courriel tâches",
    "pt": "eu meu meus minha minhas qual quais você mostre mostra hoje amanhã ontem olá obrigado liga desliga acende "
    "quanto onde envie ajuda tarefas abertos",
    "other": "mio miei oggi domani mijn vandaag jag hur vad jeg hva hvad jak czy moje pokaż nasıl bana bugün saya apa "
    "berapa tôi của là không và mikä minun näytä kuinka mutasd milyen hogyan",
}
EVERYDAY_REPEATS = 12
RIDGE = 0.7
ITERATIONS = 150
SHORT_WORDS = 3

# A text and its language.
Sample = tuple[str, str]


def samples(suites: Path) -> Iterator[tuple[Sample, str, bool]]:
    """Each with its kind, and whether it is held out."""
    sources = [read_corpus(), *(read_source(suites, name) for name in ("mcp_registries", "mcp_servers", "clinc150"))]
    for server in (with_steps_as_rows(server) for servers in sources for server in servers):
        for row in server.rows:
            yield (row.request, row.lang), "requests", held_out(server)
        # Some of the registries' tools are in other languages, and nothing says which.
        for tool in server.tools.values() if server.source != "mcp_registries" else ():
            yield (label(tool), "en"), "tool names", held_out(server)
            if tool.description.isascii():
                yield (tool.description, "en"), "descriptions", held_out(server)
    for _, pair in records(suites / "tldr_parallel" / "pairs.jsonl"):
        held = zlib.crc32(pair["page"].encode()) / 2**32 < VALIDATION_SHARE
        code = pair["lang"].partition("_")[0]
        yield (pair["en"], "en"), "tldr", held
        if code in LATIN or code in OTHER_LATIN:
            yield (pair["text"], code if code in LATIN else "other"), "tldr", held


def _with_fragments(whole: Sequence[Sample]) -> Iterator[tuple[dict[str, float], int]]:
    """Whole sentences are easy to tell, so most of what is learnt comes from runs of a few of their words."""
    chance = random.Random(0)
    for text, code in whole:
        if words := list(weighted_words(prose(text)).items()):
            yield dict(words), LATIN.index(code)
            for _ in range(1 if code == "en" else 3):
                length = min(chance.randint(1, SHORT_WORDS), len(words))
                start = chance.randint(0, len(words) - length)
                yield dict(words[start : start + length]), LATIN.index(code)


def _sparse(rows: Sequence[Sequence[tuple[int, float]]], width: int) -> csr_matrix:
    columns, values = zip(*(entry for row in rows for entry in row), strict=True)
    return csr_matrix((values, columns, np.cumsum([0, *map(len, rows)])), (len(rows), width))


def fit(whole: Sequence[Sample]) -> NDArray[np.int8]:
    """Logistic regression, with no constant: a text without evidence scores the same for every language."""
    texts, labels = zip(*_with_fragments(whole), strict=True)
    places = {word: place for place, word in enumerate(dict.fromkeys(word for text in texts for word in text))}
    words = _sparse([[(places[word], weight) for word, weight in text.items()] for text in texts], len(places))
    runs = _sparse([[(row, 1.0) for row in sorted(table_rows(word))] for word in places], TABLE_ROWS)
    right = np.eye(len(LATIN))[list(labels)]
    # Rare runs would take thousands of iterations to reach their weights on the scale of the frequent ones.
    scales = 1 / np.sqrt(0.02 * (runs.T @ np.asarray(words.sum(axis=0)).T) + RIDGE)

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        table = flat.reshape(TABLE_ROWS, -1) * scales
        logs = log_softmax(words @ (runs @ table), axis=1)
        gradient = runs.T @ (words.T @ (np.exp(logs) - right)) + 2 * RIDGE * table
        return RIDGE * (table**2).sum() - (logs * right).sum(), (gradient * scales).ravel()

    start = np.zeros(TABLE_ROWS * len(LATIN))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS, "maxcor": 5}).x
    return np.asarray((best.reshape(TABLE_ROWS, -1) * scales * TABLE_SCALE).round().clip(-127, 127), np.int8)


def report(held: Sequence[tuple[Sample, str]]) -> None:
    counts: dict[tuple[str, str], Counter[str]] = {}
    for (text, code), kind in held:
        short = kind == "requests" and code in LATIN and len(text.split()) <= SHORT_WORDS
        count = counts.setdefault((code, "short requests" if short else kind), Counter())
        count.update(all=1, right=language.detect(text) == code, english=language.detect(text) == "en")
        count.update(doubtful=language.is_doubtful(text))
    print("| Language | Texts | Count | Right | Taken as English | Of those, doubtful |\n" + "|---" * 6 + "|")
    for (code, kind), count in sorted(counts.items()):
        print(f"| {code} | {kind} | {count['all']} | {count['right']} | {count['english']} | {count['doubtful']} |")


def train(suites: Path) -> None:
    print("Expect about a minute.", file=sys.stderr)
    every = list({entry[0]: entry for entry in samples(suites)}.values())
    taught = [sample for sample, _, held in every if not held and sample[1] in LATIN]
    taught += [(word, code) for code, words in EVERYDAY.items() for word in words.split()] * EVERYDAY_REPEATS
    np.save(file := io.BytesIO(), fit(taught))
    write_atomically(TABLE, file.getvalue(), mode=0o644)
    # `detect` has read the old table, for the corpus's rows.
    language._table.cache_clear()
    language._scores.cache_clear()
    report([(sample, kind) for sample, kind, held in every if held])


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.languages", description=__doc__)
    parser.add_argument("--suites", type=Path, required=True, metavar="DIR", help="the folder made by data.sources")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: train(arguments.suites))


if __name__ == "__main__":
    sys.exit(main())
