"""Which of the router's readers a text needs."""

import re
from typing import Literal

Language = Literal["en", "zh", "other"]

_HAN = re.compile(r"[\u3400-\u9fff]")
_KANA_OR_HANGUL = re.compile(r"[\u3040-\u30ff\uac00-\ud7af]")
_LATIN_WORD = re.compile(r"[a-zß-öø-ɏḀ-ỿ]+")
_OTHER_SCRIPT_WORD = re.compile(r"[^\W\d_a-zª-ɏḀ-ỿ\u3400-\u9fff]{2,}")
# Addresses, paths and identifiers are written alike in every language.
_IDENTIFIER = re.compile(r"[!-~]*[\w][/_@.=-][\w][!-~]*", re.ASCII)

_ENGLISH_WORDS = """
the to of and for my is are what which how this that these with from on it i you please can could would show get list
at by about into have has does did where when who why be any our we there send find search create add open translate
"""
# Frequent words of the larger Latin-script languages that are neither English words nor common abbreviations.
_FOREIGN_WORDS = """
der das und ist ich nicht ein eine einen einem mir mich meine meinen mein wie bitte für mit auf von den dem zeige zeig
alle wird kannst welche zum zur im sind neue erstelle
le les une est je pour dans avec mes mon moi quel quelle quels quelles sur du au aux et il peux tous toutes fait
el los las una es por para que qué cuál cómo del mis muestra muéstrame dime quiero en la de un y hora todos archivo
os uma não meu meus minha qual são você em da dos mostre
che di gli della delle sono mio miei nel è quali
het een mijn niet voor hoe wat naar zijn
och att är jag hur vad för på det og er hva hvad
jest nie się jak czy moje pokaż bir ve için nasıl kaç bana yang dan saya apa untuk berapa tôi của là không và
"""
_ENGLISH, _FOREIGN = frozenset(_ENGLISH_WORDS.split()), frozenset(_FOREIGN_WORDS.split())


def detect(text: str) -> Language:
    """The language of the sentence itself: a quoted value in another language doesn't change it."""
    text = _IDENTIFIER.sub(" ", text).lower()
    latin = _LATIN_WORD.findall(text)
    english = sum(word in _ENGLISH for word in latin)
    han, kana_or_hangul = len(_HAN.findall(text)), len(_KANA_OR_HANGUL.findall(text))
    if han + kana_or_hangul > 4 * english and 2 * (han + kana_or_hangul) >= len(latin):
        return "other" if 5 * kana_or_hangul > han else "zh"
    other_script = len(_OTHER_SCRIPT_WORD.findall(text))
    if other_script > english and 2 * other_script >= len(latin):
        return "other"
    foreign = len({word for word in latin if word in _FOREIGN or not word.isascii()})
    return "other" if foreign >= 2 and foreign > 2 * english and 5 * foreign >= len(latin) else "en"
