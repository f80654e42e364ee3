"""Tells what the user says from the logs, code, data and letters that are pasted around it."""

import re

from router_mcp.selection.request.clauses import asks, clauses, sentences

# A request of one line that is no longer than this is all the user's own.
SHORT_CHARS = 280
MOSTLY = 0.4

_FENCED = re.compile(r"(```|~~~|\"\"\")([\w+#-]{0,12}(?=\n))?.*?(?:\1|\Z)", re.DOTALL)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n")
_LETTER_START = re.compile(
    r"From: |Dear \w.{0,40},\s*$|-{3,} ?(?:Original|Forwarded)|Begin forwarded|On .{6,80} wrote:"
)
_LONG_QUOTATION = re.compile(r'"[^"]{160,}"|“[^”]{160,}”')
_DATA_START = re.compile(r"""\[?\{\s*["']|\[\s*\[""")
_MACHINE_LINE = re.compile(
    r"""[ \t]{2,}(?![-*•\d ])|\t|\s*(?:[>$#%|{}\[\]<+@/\\]|--|==)"""  # indented, quoted, a prompt, a table or a diff
    r"|\s*(?:\d{4}[-/]\d\d|\d\d:\d\d|\w{3} +\d\d? \d\d:\d\d)"
    r"|\s*(?:ERROR|WARN|WARNING|INFO|DEBUG|TRACE|FATAL|FAIL|FAILED|PASS|Traceback|Caused by|npm ERR|at \S+[(:])\b"
    r"|[A-Z]{3,}:? {2,}"
    r"|\s*(?:From|To|Cc|Subject|Date|Sent|error|warning|fatal|panic|[\w.:]*(?:Error|Exception)):"
    r"|\s*(?:def \w+[(\n]|class \w+[:( ]|import [\w.{*]+(?:$|;| as | from )|from [\w.]+ import )"
    r"|\s*(?:const|let|var) \w+ ?="
    r"|.*(?:[{};]\s*$|\S {3,}\S)"
)
_PLAIN_WORD = re.compile(r"""["'(“]?[^\W\d_]+(?:['’-][^\W\d_]+)*["')”]?[.,:;!?]?|.*[\u3040-\u9fff].*""")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)]|[a-f]\)|step \d{1,2}[:.)]) ", re.IGNORECASE)
_INTRODUCES_STEPS = re.compile(r"\b(?:do|handle|complete|perform|steps|tasks|things|order|need|help|please:)", re.I)


def own_words(request: str) -> str:
    """The request without what was pasted into it; or all of it, if it seems to be nothing else."""
    if len(request) <= SHORT_CHARS and "\n" not in request and not _DATA_START.search(request):
        return request
    # The language of a piece of code often tells the tool.
    text = _FENCED.sub(lambda fenced: f" ({fenced[2]})\n\n" if fenced[2] else "\n\n", request.replace("\r\n", "\n"))
    text = _without_data(_LONG_QUOTATION.sub("\n\n", text))
    paragraphs = [
        lines for part in _PARAGRAPH_BREAK.split(text) if (lines := list(filter(str.strip, part.split("\n"))))
    ]
    kept: list[str] = []
    introduced = in_a_letter = False
    for place, lines in enumerate(paragraphs):
        is_last_order = place == len(paragraphs) - 1 and any(each.asks for each in sentences(lines[0])[:1])
        # A letter asks things of its reader, and goes on until the user's own order.
        in_a_letter = bool(_LETTER_START.match(lines[0])) or (in_a_letter and not is_last_order)
        if own := _own_lines(lines, introduced=introduced) if not in_a_letter or len(paragraphs) == 1 else []:
            kept.append("\n".join(line.strip() for line in own))
        introduced = _introduces_material(lines[-1]) and _stands_before_text(lines, request)
    return "\n".join(_those_that_ask(kept)) or "\n".join(paragraphs[-1] if in_a_letter else [request])


def _those_that_ask(paragraphs: list[str]) -> list[str]:
    """Beside a paragraph that is mostly an order or a question, a long one that mostly tells is background."""

    def asking_share(paragraph: str) -> float:
        return sum(len(clause.text) for clause in clauses(paragraph) if clause.asks) / len(paragraph)

    if sum(map(len, paragraphs)) <= SHORT_CHARS or len(paragraphs) == 1:
        return paragraphs
    shares = [asking_share(paragraph) for paragraph in paragraphs]
    if max(shares) < MOSTLY:
        return paragraphs
    pairs = zip(paragraphs, shares, strict=True)
    return [text for text, share in pairs if share >= MOSTLY or (share and len(text) <= SHORT_CHARS / 2)]


def _stands_before_text(lines: list[str], request: str) -> bool:
    """Whether what the last line introduces is still to come, and was not taken out with its fence or its quotes."""
    following = request.partition(lines[-1])[2].lstrip()
    return not following.startswith(("```", "~~~", '"', "“", "{", "[{"))


def _without_data(text: str) -> str:
    """JSON is often pasted into the middle of a line."""
    parts, end = [], 0
    while opening := _DATA_START.search(text, end):
        parts.append(text[end : opening.start()])
        depth, end = 0, len(text)
        for bracket in re.compile(r"[{}\[\]]|\n\n").finditer(text, opening.start()):
            depth += 1 if bracket[0] in "{[" else -1
            if depth == 0 or bracket[0] == "\n\n":
                end = bracket.end()
                break
        parts.append("\n\n" if end - opening.start() > SHORT_CHARS // 4 else " (JSON) ")
    return "".join([*parts, text[end:]])


def _introduces_material(line: str) -> bool:
    return line.rstrip().endswith((":", "：")) and not _INTRODUCES_STEPS.search(line[-80:])


def _is_machine_text(line: str) -> bool:
    line = _LIST_ITEM.sub("", line[:2_000], count=1) if _LIST_ITEM.match(line) else line[:2_000]
    if _MACHINE_LINE.match(line):
        return True
    words = line.split()
    return sum(bool(_PLAIN_WORD.fullmatch(word[:60])) for word in words) * 2 < len(words) and not asks(line)


def _own_lines(lines: list[str], *, introduced: bool) -> list[str]:
    machine = [_is_machine_text(line) for line in lines]
    mostly_machine = sum(machine) * 2 >= len(lines)
    kept = []
    for place, (line, is_machine) in enumerate(zip(lines, machine, strict=True)):
        # Among pasted lines, a sentence is the user's own only if it asks for something, and is not part of a list.
        doubtful = introduced or mostly_machine
        could_ask = not (introduced and (_LIST_ITEM.match(line) or place < len(lines) - 1))
        could_ask = could_ask and (place in (0, len(lines) - 1) or line.rstrip().endswith((".", "?", "!")))
        if not is_machine and (not doubtful or (could_ask and any(each.asks for each in sentences(line)))):
            kept.append(line)
            introduced = _introduces_material(line)
    return kept
