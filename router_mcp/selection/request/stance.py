"""How a request speaks of a tool, a server or a product: it wants it, rules it out, or mentions it in passing."""

import re
from functools import lru_cache
from typing import Literal

from router_mcp.selection.language import detect
from router_mcp.selection.request.clauses import asks, clauses, quotations

Stance = Literal["wanted", "refused", "passing"]

# No phrase is longer than this, and looking further would make a long request slow.
_REACH = 240
_PHRASE_BREAK = re.compile(
    r"[,;:.!?](?=\s|$)|[\n()，。；]|\s[-–—]\s|(?<!anywhere)(?<!anything)(?<!everywhere)(?<!all) (?:but|so|then|yet) "
    r"|(?= and (?:not|never|don't|do not|leave)\b)",
    re.IGNORECASE,
)
_SMALL_WORDS = r"(?:\s+(?:on|in|at|to|from|for|of|with|against|into|via|the|my|our|it|that|this|tool|one))*[\s`\"']*$"
_RULED_OUT_BEFORE = re.compile(
    r"(?:\b(?:not|never|no|nor|except|excluding|instead of|rather than|other than|without|avoid|avoiding|skip|forget"
    r"|ignore|never mind|(?:anywhere|anything|everywhere|all) but|keep(?:ing)? (?:it |this |that )?(?:off|out|away)"
    r"|stay (?:off|out|away)|hands off|nicht|pas|não)(?:\s+(?:use|using|touch|touching|call|calling|mean|want))?"
    rf"|n't\s+(?:use|touch|call|mean|want|need)|\bnon-|不要(?:用|在|动)?|不是|别(?:用|在|动)){_SMALL_WORDS}",
    re.IGNORECASE,
)
_FORBIDDING = re.compile(r"\s*(?:and |please |but )*(?:don't|do not|never)\s+(?!forget|worry|know)", re.IGNORECASE)
_RULED_OUT_AFTER = re.compile(
    r"[`\"']?(?:\s+[\w-]+)?\s+(?:alone|untouched|out of (?:it|this)|(?:can |should |must )?(?:stays?|remains?)\b"
    r"|as it is|won't help|is off[- ]limits)",
    re.IGNORECASE,
)
# "It is not on staging" reports something, and forbids nothing.
_REPORTING = re.compile(r"(?:\b(?:is|are|was|were|exists?|works?|but)|'s|'re) (?:not|no)\b", re.IGNORECASE)
_SUBORDINATE = re.compile(
    r"\w\s+\S+(?<! of)(?<! to)(?<! in)(?<! on)(?<! for)\s+that\b"
    r"|\w\s+(?:about|regarding|saying|says|titled|called|named|mention\w*|because|since|which|(?<!d )like|as"
    r"|before|after|until|unless|compar\w+|matches|(?:i|we) (?!need|want|mean|think))(?:\b|(?<= ))"
    r"|^\s*(?:because|since|like|as|unlike|same as|after|before|once|though|although)\b",
    re.IGNORECASE,
)
# With no verb, as in "On staging," or "the office one", a phrase completes the order beside it.
_FRAGMENT = re.compile(
    r"\s*(?:(?:and|but|only|just|please|this time|now) )*(?:(?:on|in|at|to|for|from|against|under|with|via) )?"
    r"(?:(?:the|my|our) )?§(?: [\w-]+)?(?: (?:please|only|instead|this time))?\s*$",
    re.IGNORECASE,
)
_REFUSING_PHRASE = re.compile(
    r"(?:^|[,;.(]| (?=but|and|instead|rather|without))\s*(?:but |and )?"
    r"(?:(?:not|never|never mind|don't touch|do not touch|without touching|instead of|rather than|skip)"
    r"(?: [\w'-]+){1,4}(?=[,;.:!?)]|$)|leav(?:e|ing) (?:[\w-]+ ){1,3}(?:alone|untouched|out of it)(?: and)?)",
    re.IGNORECASE,
)
_AS_A_PLACE = re.compile(
    r"(?:\b(?:on|in|at|to|from|into|onto|under|against|via|through|using|use|with|inside|within|across|for|of)\s+"
    r"(?:(?:the|my|our|your|a|an)\s+)?|\b(?:my|our)\s+|在|用|到)$",
    re.IGNORECASE,
)
_FOREIGN_NEGATION = re.compile(
    r"\b(?:pas|jamais|sauf|lieu de|plutôt|nicht|niemals|kein\w*|ohne|(?:an)?statt|außer|não|nunca|jamás|excepto|exceto"
    r"|e[nm] (?:vez|lugar) d\w+)\b|[不别勿非除]|ない|なく|ません|以外|ずに|だめ|ダメ",
    re.IGNORECASE,
)
# These are words of English too, and in Portuguese "no" means "in the".
_SHORT_NEGATION = re.compile(r"\b(?:no|non|ni|nie|sin|sem|sans|salvo|menos)\b", re.IGNORECASE)


@lru_cache(maxsize=8)
def _quotations(text: str) -> list[tuple[int, int]]:
    return quotations(text)


@lru_cache(maxsize=8)
def _has_an_order(text: str) -> bool:
    return any(clause.asks for clause in clauses(text))


def _phrase(text: str, start: int, end: int) -> tuple[str, str]:
    before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
    return _PHRASE_BREAK.split(before.replace("’", "'"))[-1], _PHRASE_BREAK.split(after.replace("’", "'"))[0]


def is_quoted(text: str, start: int, end: int) -> bool:
    """As a part of a longer quotation. Quotes around it alone, or around a call of it, only set it off."""
    return any(
        left < start and end < right and right - left > end - start + 4 and (start - left, text[end]) != (1, "(")
        for left, right in _quotations(text)
    )


def stance(text: str, start: int, end: int, *, statements_count: bool = False) -> Stance:
    """Towards `text[start:end]`. A statement only sets the scene for what is asked, unless `statements_count`."""
    if is_quoted(text, start, end):
        return "passing"
    before, after = _phrase(text, start, end)
    if _REPORTING.search(before) and _RULED_OUT_BEFORE.search(before):
        return "passing"
    if _RULED_OUT_BEFORE.search(before) or _FORBIDDING.match(before) or _RULED_OUT_AFTER.match(after):
        return "refused"
    if _SUBORDINATE.search(before):
        return "passing"
    phrase = f"{before}{text[start:end]}{after}"
    is_all = len(phrase) + 2 >= len(text)
    is_question = text[end + len(after) :].startswith("?")
    is_fragment = bool(_FRAGMENT.match(f"{before}§{after}")) or not phrase.isascii()
    if statements_count or is_all or is_question or is_fragment or asks(phrase):
        return "wanted"
    # A request need not be an order, but beside one a statement only sets the scene.
    return "passing" if _has_an_order(text) else "wanted"


@lru_cache(maxsize=8)
def _has_short_negation(text: str) -> bool:
    return bool(_SHORT_NEGATION.search(text)) and detect(text) != "en"


@lru_cache(maxsize=8)
def is_beyond_the_rules(text: str) -> bool:
    """They know English grammar, so in other languages they can't tell what a negation or a phrase applies to."""
    has_several_phrases = len(_PHRASE_BREAK.split(text.rstrip(" .!?。").replace("、", "，"))) > 1
    has_negation = _has_short_negation(text) or bool(_FOREIGN_NEGATION.search(text))
    return has_negation or (has_several_phrases and detect(text) != "en")


def stance_in_any_language(text: str, start: int, end: int) -> Stance:
    """For where a mistake is costly: in other languages than English, only plain cases count."""
    found = stance(text, start, end)
    is_unclear = _has_short_negation(text) if found == "refused" else is_beyond_the_rules(text)
    return "passing" if is_unclear else found


def without_refusals(request: str) -> str:
    """The models take no notice of "not", so what is ruled out would only distract them."""
    return rest if len((rest := _REFUSING_PHRASE.sub(" ", request).strip(" ,;")).split()) > 1 else request


def is_a_place(text: str, start: int) -> bool:
    """Whether what begins at `start` is where something should be done, as in "on staging" or "my Dropbox"."""
    return bool(_AS_A_PLACE.search(text[max(start - 24, 0) : start]))
