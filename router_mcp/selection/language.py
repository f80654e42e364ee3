"""Which of the router's readers a text needs: told by its script, and in Latin script by the letters of its words."""

import re
import unicodedata
import zlib
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Language = Literal["en", "zh", "es", "de", "fr", "pt", "ja", "other"]

# For each hashed run of letters, how much it speaks for each of these. `training.languages` fits it.
TABLE = Path(__file__).parent / "language.npy"
LATIN: tuple[Language, ...] = ("en", "es", "de", "fr", "pt", "other")
TABLE_ROWS, TABLE_SCALE = 2**16, 48
RUN_LENGTHS = (2, 3, 4)
READ_CHARS, READ_WORDS, READ_LETTERS = 2_000, 48, 24
# A capital inside a sentence mostly marks a name, which may come from any language.
NAME_WEIGHT = 0.4
# Log-odds against English. Taking English for another language costs far more than the reverse.
FOREIGN_ABOVE, DOUBTFUL_ABOVE = 2.0, -1.0

_HAN = re.compile(r"[\u3400-\u9fff]")
_KANA = re.compile(r"[\u3041-\u3096\u30a1-\u30fa]")
_HANGUL = re.compile(r"[\uac00-\ud7af]")
_LATIN_WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ]+|[¿¡]")
_OTHER_SCRIPT_WORD = re.compile(r"[^\W\d_A-Za-zª-ɏḀ-ỿ\u3000-\u30ff\u3400-\u9fff]{2,}")
# Options, addresses, paths and identifiers are written alike in every language.
_IDENTIFIER = re.compile(
    r"(?<![!-~])(?:--?\w|[!-~]*?(?:\w[/\\_@.=(]\w|[a-z][A-Z]|\d[A-Za-z]|[A-Za-z]-?\d))[!-~]*", re.ASCII
)
_QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”|`[^`]*`|(?<!\w)'[^']*'(?!\w)")

_ENGLISH_WORDS = """
the to of and for my is are what which how this that these with from on it i you please can could would show get list
at by about into have has does did where when who why be any our we there send find search create add open translate
"""
_ENGLISH = frozenset(_ENGLISH_WORDS.split())


def detect(text: str) -> Language:
    """The language of the sentence itself: a quoted value in another language doesn't change it."""
    return _judge(text)[0]


def is_doubtful(text: str) -> bool:
    """Whether `detect` says English only because nothing speaks clearly for any language."""
    language, against_english = _judge(text)
    return language == "en" and against_english > DOUBTFUL_ABOVE


def _judge(text: str) -> tuple[Language, float]:
    """The language, and the log-odds of the likeliest other one against English."""
    text = prose(text)
    words = weighted_words(text)
    if not text.isascii() and (language := _by_script(text, words)):
        return language, np.inf
    if not words:
        return "en", 0.0
    scores = np.fromiter(words.values(), np.float32) @ np.array([_scores(word) for word in words])
    rival = 1 + int(scores[1:].argmax())
    against_english = float(scores[rival] - scores[0])
    # The table has met few of the languages that write accents, and English hardly writes any.
    accented = sum(weight for word, weight in words.items() if not word.isascii())
    if against_english <= FOREIGN_ABOVE and 2 * accented >= len(words) and not _ENGLISH.intersection(words):
        return "other" if accented >= 2 else "en", FOREIGN_ABOVE
    return LATIN[rival] if against_english > FOREIGN_ABOVE else "en", against_english


def prose(text: str) -> str:
    """The text without identifiers, and without what it quotes unless that is all of it."""
    text = unicodedata.normalize("NFKC", text[:READ_CHARS])
    unquoted = _QUOTED.sub(" ", text)
    return _IDENTIFIER.sub(" ", unquoted if any(map(str.isalpha, unquoted)) else text)


def weighted_words(text: str) -> dict[str, float]:
    """The first words in Latin script, in lower case, each once."""
    words: dict[str, float] = {}
    for place, word in enumerate(_LATIN_WORD.findall(text)[:READ_WORDS]):
        words.setdefault(word[:READ_LETTERS].lower(), NAME_WEIGHT if place and word.istitle() else 1.0)
    return words


def table_rows(word: str) -> list[int]:
    marked = f" {word} "
    runs = {marked[start : start + length] for length in RUN_LENGTHS for start in range(len(marked) - length + 1)}
    # The whole word counts twice, so that a known word outweighs what it looks like.
    return [zlib.crc32(run.encode()) % TABLE_ROWS for run in (*runs, f"<{word}", f">{word}")]


@cache
def _table() -> NDArray[np.int8]:
    return np.asarray(np.load(TABLE), np.int8)


@lru_cache(4_096)
def _scores(word: str) -> NDArray[np.float32]:
    return np.asarray(_table()[table_rows(word)].sum(axis=0) / TABLE_SCALE, np.float32)


def _by_script(text: str, latin: dict[str, float]) -> Language | None:
    english = len(_ENGLISH.intersection(latin))
    han, kana, hangul = _HAN.findall(text), len(_KANA.findall(text)), len(_HANGUL.findall(text))
    if (signs := len(han) + kana + hangul) > 4 * english and 2 * signs >= len(latin):
        if hangul > kana + len(han):
            return "other"
        return "ja" if 5 * (kana + sum(map(_only_japanese, han))) > len(han) else "zh"
    other_script = len(_OTHER_SCRIPT_WORD.findall(text))
    return "other" if other_script > english and 2 * other_script >= len(latin) else None


def _only_japanese(sign: str) -> bool:
    """Japan simplified some signs in a way of its own, which neither Chinese character set has."""
    japanese, simplified, traditional = (sign.encode(codec, "ignore") for codec in ("shift_jis", "gb2312", "big5"))
    return bool(japanese) and not simplified and not traditional
