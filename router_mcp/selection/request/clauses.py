"""A request's sentences and clauses, and which of them ask for something."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from importlib.resources import files

VERBS = frozenset(
    word
    for line in files(__package__).joinpath("verbs.txt").read_text(encoding="utf-8").splitlines()
    if not line.startswith("#")
    for word in line.split()
)

# An apostrophe opens a quotation only before a word, and closes one only after a word.
_QUOTED = re.compile(
    r"""(?:"[^"\n]{1,600}"|“[^”\n]{1,600}”|`[^`\n]{1,600}`|「[^」\n]{1,600}」|(?<!\w)['‘][^\n]{1,300}?['’](?!\w))"""
)
_BRACKETED = re.compile(r"\([^()\n]{1,300}\)|\[[^\[\]\n]{1,300}\]")
_FILLER = "░"
_MOST_OPENING_WORDS = 4
# What goes on for longer without a full stop is a list or data, and has no further steps.
_SPLIT_CHARS = 3_000
_SENTENCE_BREAK = re.compile(
    r"(?:^|(?<=\s))(?:step \d{1,2}[:.)]|\d{1,2}[.)](?= [^\W\d])|[a-f]\)(?= )|->|→|=>)\s*"
    r"|(?m:^ ?[-*•] )|\n|(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bdr)(?<!\bmr)(?<!\bmrs)(?<!\bms)[.!;](?=\s|$)"
    r"|(?<=\?)\s|[。；！]|(?<=？)",
    re.IGNORECASE,
)
# What follows one of these is another step, whatever it begins with.
_AND_THEN = re.compile(
    r",? (?:and then|then|followed by|after that,?|afterwards,?|and finally,?|and lastly,?) "
    r"|,? (?:y luego|y después|luego|und dann|und danach|danach|et ensuite|et puis|puis|ensuite|e depois|depois,) "
    r"|，?(?:然后|接着|之后再|并且)|，(?:再|并|最后|同时)|、?(?:それから|その後)",
    re.IGNORECASE,
)
# What follows one of these is another step only if it asks for something.
_JOINT = re.compile(r",? (?:and|so|plus|but|&|before|after|by|while) |[,:] | [-–—] |，", re.IGNORECASE)
_GOES_ON = re.compile(r"(?:which|who|where|saying|telling|asking|using|starting|keeping|leaving)\b", re.IGNORECASE)
_FORBIDS = re.compile(r"(?:do not|leave\b.*\b(?:alone|untouched|out of (?:it|this)|as it is))")
_LEAD_IN = re.compile(
    r"(?:[\s,]|(?:please|pls|kindly|and|then|also|so|but|now|just|first|second|third|next|finally|lastly|anyway|ok|okay"
    r"|hi|hey|quickly|afterwards|after that|go ahead and|that you can|you can|let's|lets|help me(?: to)?"
    r"|(?:can|could|would|will) (?:you|we|u)|(?:i|we)(?:'d| would)? (?:need|want|like|have)(?: you)? to"
    r"|(?:make sure|be sure|remember|don't forget) to|(?:after|before|once)(?: you've| you have| you)?"
    r"|leave(?: [\w-]+){1,3} (?:alone|untouched) and)\b)*",
    re.IGNORECASE,
)
_WISH = re.compile(
    r"(?:what|what's|whats|which|who|who's|when(?= (?:is|are|was|did|does|do|will))|where|why|how"
    r"|(?:i|we)(?:'d| would)? (?:also |only |just )?(?:need|want|like))\b|请|帮我|把|给我",
    re.IGNORECASE,
)
# After a word that may be a verb or a noun, these show that it is the subject: "Log files are large".
_SUBJECT = re.compile(r"\S+ (?:of\b|(?:[\w-]+ )?(?:is|are|was|were|has|have|had|will|won't|isn't)\b(?<!\bi have))")
# No list has every verb, but little else stands before an object at the start of a clause.
_UNKNOWN_VERB = re.compile(
    r"(?!(?:about|above|across|after|all|also|among|and|are|around|before|behind|below|beside|besides|between|both|but"
    r"|can|could|did|does|during|even|except|for|from|had|half|has|have|here|inside|into|just|like|maybe|near|not|now|off"
    r"|once|only|onto|outside|over|per|since|than|that|there|this|though|through|today|tomorrow|under|unless|until|via|was"
    r"|were|when|while|will|with|within|without|would|yes|yesterday|you|\w+(?:[^s]s|ly|ed|ing))\b)"
    r"[a-z]{3,} (?:the|an?|my|our|it|them|him|these|those|everyone|everything)\b(?!')(?! (?:is|was|has|are|were)\b)"
)
_WORD = re.compile(r"[\w'-]+")


@dataclass(frozen=True)
class Clause:
    text: str
    start: int
    asks: bool


def without_quotations(text: str) -> str:
    """Of the same length, so that places in it are places in `text`."""
    return _QUOTED.sub(lambda quoted: _FILLER * len(quoted[0]), text)


def quotations(text: str) -> list[tuple[int, int]]:
    return [quoted.span() for quoted in _QUOTED.finditer(text)]


def _is_verb(word: str, *, inflected: bool) -> bool:
    if not inflected or not word.endswith(("ing", "ed")):
        return word in VERBS
    stem = word.removesuffix("ing") if word.endswith("ing") else word.removesuffix("ed")
    return any(form in VERBS for form in (word, stem, f"{stem}e", stem[:-1]))


def asks(text: str, *, inflected: bool = False) -> bool:
    """Whether it is an order, a question or a wish. With `inflected`, "saving it" counts as "save it" does."""
    text = text[:200].replace("’", "'")
    lead_in = _LEAD_IN.match(text)
    assert lead_in
    rest = text[lead_in.end() :].lower()
    if _FORBIDS.match(rest):
        return False
    if _WISH.match(rest) or text.rstrip().endswith(("?", "？")):
        return True
    inflected = inflected or bool(re.search(r"after|before|once", lead_in[0], re.IGNORECASE))
    first = _WORD.match(rest)
    if not first or not _is_verb(first[0], inflected=inflected):
        return bool(_UNKNOWN_VERB.match(rest))
    return not _SUBJECT.match(rest) or bool(re.match(r"\S+ (?:if|whether|wh\w+|how|that|me|it|there)\b", rest))


def _masked(text: str) -> str:
    return _BRACKETED.sub(lambda inner: _FILLER * len(inner[0]), without_quotations(text))


def sentences(text: str) -> list[Clause]:
    masked, found, start = _masked(text), [], 0
    for end, following in [*(each.span() for each in _SENTENCE_BREAK.finditer(masked)), (len(text), len(text))]:
        if (sentence := text[start:end].strip()) and _WORD.search(sentence):
            found.append(Clause(sentence, text.index(sentence, start), asks(sentence)))
        start = following
    return found


def _has_object(text: str) -> bool:
    """A bare verb shares the object of the next one, as in "search and replace"."""
    lead_in = _LEAD_IN.match(text)
    assert lead_in
    rest = text[lead_in.end() :]
    words = [word for word in rest.split() if word.lower() not in ("up", "out", "down", "for", "in", "on", "off")]
    return len(words) > 1 or (not rest.isascii() and len(rest) > 3) or "_" in rest


def _split(sentence: Clause) -> list[Clause]:
    text, masked = sentence.text, _masked(sentence.text[:_SPLIT_CHARS])
    sure = {each.start(): each for each in _AND_THEN.finditer(masked)}
    joints = {each.start(): each for each in _JOINT.finditer(masked)} | sure
    places = [*sorted(joints), len(masked)]
    found, start, asking = [], 0, asks(text.rstrip("?？")) or asks(masked[: places[0]])
    for at in places[:-1]:
        joint = joints[at]
        following = masked[joint.end() : places[min(bisect_right(places, joint.end()), len(places) - 1)]]
        inflected = asking and following.split(" ")[0].endswith("ing")
        # In a sentence that tells something, what follows "and" is a noun more often than an order.
        goes_on = bool(_GOES_ON.match(following)) or (not asking and joint[0].lower() == " and ")
        begins = at in sure or (not goes_on and asks(following.rstrip("?？"), inflected=inflected))
        if at < start or not begins or _FORBIDS.match(masked[start:at].lower()):
            continue
        if not asking and len(masked[start:at].split()) <= _MOST_OPENING_WORDS:
            # A phrase such as "On staging," belongs to the order that follows it.
            asking = True
        elif _has_object(masked[start:at]) and _has_object(following):
            found.append(Clause(text[start:at], sentence.start + start, asking))
            start, asking = joint.end(), True
    return [*found, Clause(text[start:], sentence.start + start, asking or sentence.asks)]


def clauses(text: str) -> list[Clause]:
    """The sentences, cut again wherever another order or question begins."""
    return [clause for sentence in sentences(text) for clause in _split(sentence)]
