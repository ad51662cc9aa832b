"""Plain-text keys and passwords, which git would keep for ever."""

import re
from collections.abc import Iterator
from functools import cache

from lhmc.model.diagnostic import rule
from lhmc.model.estate import Estate, Workspace
from lhmc.model.problem import Problem

PLAIN_SECRET = rule("plain-secret", "error", "A script or parameter holds an access key or password.", ignorable=True)

_HINT = "use a data source or a workspace parameter, and replace the secret if it was ever committed"
# Looking for these is far cheaper than the patterns, and most text has none.
_CUES = ("pass", "pwd", "secret", "access", "ltai", "akia", "identified", "private key", "://", " -p")
_NAME = r"(?:pass(?:word|wd)|_pass|pwd|secret(?:[_.-]?(?:access[_.-]?)?key)?|access[_.-]?(?:key(?:[_.-]?id)?|id))"
_PATTERNS = (
    r"\b(LTAI[A-Za-z0-9]{12,26}|AKIA[A-Z0-9]{16})\b",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([^-]{16,8000})",
    rf"""(?i){_NAME}\\?["']?\]?[ \t]{{0,9}}[:=][ \t]{{0,9}}\\?["']([^"'\s\\]{{3,200}})\\?["']""",
    r"""(?i)\bidentified\s{1,9}by\s{1,9}["']([^"'\n]{3,200})["']""",
    # Unquoted, it is a literal in a shell's assignment or option, or in a URL; elsewhere only if it is no identifier.
    r"""(?m)^[ \t]{0,40}(?:export +)?[A-Z_]{0,40}(?:PASSW(?:OR)?D|_PWD|SECRET|ACCESS_KEY|SECRET_KEY)="""
    r"""([^\s"';`]{3,200})""",
    rf"""(?i)(?:--|[?&]){_NAME}=([^\s"'&;`]{{3,200}})""",
    rf"""(?i){_NAME}=(?![a-z_][a-z_.]*\d?(?:\.\w+)?\b(?![!@#]))([^\s"'&;,`()\[]{{6,200}})(?![^\s"'&;,)])""",
    r"""://[^\s/:@"']{1,100}:([^\s/@"']{3,200})@""",
    r"""\bmysql(?:dump)?\b[^\n|;]{0,300} -p["']?([^\s"']{3,200})""",
)
_PLACEHOLDER = re.compile(r"\$[\w{(\[]|#\{|\{\w*\}|\{\{|%s|%\(|^<.*>$|^[*xX.]+$|^/|^(?i:null|none|true|false)$")


@cache
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in _PATTERNS]


def find_secrets(text: str) -> list[tuple[int, int]]:
    """The start and end of each secret value, in order and not overlapping."""
    lower = text.lower()
    for cue in _CUES:
        if cue in lower:
            break
    else:
        return []
    found = (match for pattern in _patterns() for match in pattern.finditer(text))
    spans: list[tuple[int, int]] = []
    for start, end in sorted(match.span(1) for match in found if not _PLACEHOLDER.search(match[1])):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def masked(text: str) -> str:
    """The text with a star for each character of a secret."""
    for start, end in find_secrets(text):
        text = text[:start] + re.sub(r"[^\n]", "*", text[start:end]) + text[end:]
    return text


def plain_secrets(workspace: Workspace, _: Estate) -> Iterator[Problem]:
    for member in workspace.objects.values():
        for span in find_secrets(getattr(member, "code", None) or "")[:20]:
            message = "the script holds an access key or password in plain text"
            yield Problem(PLAIN_SECRET, member, ("code",), message, _HINT, span)
    harmless: set[tuple[str, str | None]] = set()
    for task in workspace.tasks:
        for key in ("parameters", "properties"):
            for pair in getattr(task, key, {}).items():
                if pair in harmless or not find_secrets(f'{pair[0]}="{pair[1] or ""}"'):
                    harmless.add(pair)
                else:
                    message = f'"{pair[0]}" holds an access key or password in plain text'
                    yield Problem(PLAIN_SECRET, task, (key, pair[0]), message, _HINT, secret=True)


CHECKS = (plain_secrets,)
