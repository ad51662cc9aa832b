"""Users' text stays text: in a terminal, a CI log, a comment and JSON.

Any format may be printed into a CI log, so each of them passes through `terminal`'s rules.
"""

import re

import msgspec

# Control characters, lone surrogates, and what hides text or changes its direction. Joiners belong to some scripts.
_UNSEEN = r"\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff\ud800-\udfff"
_HIDDEN = re.compile(rf"[\x00-\x08\x0b-\x1f{_UNSEEN}]")
_SEEN = bytes([*b"\t\n", *range(0x20, 0x7F)])
_HIDDEN_IN_JSON = re.compile(rf"[{_UNSEEN}]")
# GitHub's runner takes `::name` after any white space. It takes `##[name]` anywhere, as Azure's takes `##vso[`.
_LEADING_COMMAND = re.compile(r"^([^\S\n]*)::", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"##(?=(?:vso|teamcity)?\[)")

_LETTERS = r"[^\W\d_]"
# What no host reads as markup, a mention, a reference, an emoji or a link: words, numbers, dates and times.
_PLAIN_WORD = re.compile(rf"[^\W_]+|{_LETTERS}+(?:['’-]{_LETTERS}+)+|\d+(?:[-:.,+]\d+)+|T\+\d|[→…·—]")
# lhmc's own messages have code between backticks, which counts as one word.
_WORDS = re.compile(r"`[^`]+`[),.;:]*(?!\S)|\S+")
_WORD = re.compile(r"""([("“]*)(.*?)((?:'s)?[)"”,.;:?]{0,4})""", re.DOTALL)


def terminal(text: str) -> str:
    """Whole lines for a terminal or a log. Line breaks and tabs stay; what would act or hide is spelt out."""
    if not text.isascii() or text.encode().translate(None, _SEEN):
        text = _HIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)
    if "::" in text:
        text = _LEADING_COMMAND.sub(r"\1\\::", text)
    return _INLINE_COMMAND.sub(r"##\\", text) if "##" in text else text


def one_line(text: str) -> str:
    """Part of a line: it cannot begin another."""
    return terminal(text.replace("\n", "\\n"))


def code(text: str) -> str:
    """Markdown code, in which no host looks for mentions, references or links. It is safe in a table's cell."""
    # Parsers disagree on a bar within a cell's code, so bars go between spans.
    return "\\|".join(part and _span(part) for part in (one_line(text) or " ").split("|"))


def markdown(text: str) -> str:
    """A sentence for a comment, on one line. A backslash does not stop a mention, so doubtful words become code."""
    line = " ".join(map(_word, _WORDS.findall(one_line(" ".join(text.split())))))
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", line)


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that its text cannot close. It must begin at the start of a line."""
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{terminal(text).rstrip(chr(10))}\n{ticks}"


def json_text(data: object) -> str:
    """Indented JSON. Its escapes change no value."""
    text = msgspec.json.format(msgspec.json.encode(data), indent=2).decode()
    if not text.isascii() or "\x7f" in text:
        text = _HIDDEN_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return (_INLINE_COMMAND.sub(r"#\\u0023", text) if "##" in text else text) + "\n"


def _word(word: str) -> str:
    parts = _WORD.fullmatch(word)
    if not parts or not parts[2]:
        return code(word)
    opening, core, closing = parts.groups()
    if _PLAIN_WORD.fullmatch(core):
        return word
    if re.fullmatch("`[^`]+`", core):
        return opening + code(core[1:-1]) + closing
    # The bracket of `f(x)` belongs to the word.
    unclosed = closing.startswith(")") and core.count("(") > core.count(")")
    return opening + code(core + closing[:unclosed]) + closing[unclosed:]


def _span(text: str) -> str:
    ticks = _ticks(text, 1)
    pad = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _ticks(text: str, fewest: int) -> str:
    return "`" * max(fewest, 1 + max(map(len, re.findall("`+", text)), default=0))
