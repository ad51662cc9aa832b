"""The parameters that a node's code reads. Each finder gives the name, or a Shell's number, and its span."""

import re
from collections.abc import Iterator

Use = tuple[str, tuple[int, int]]

TEXT_VARIABLE = re.compile(r"\$\{([\w.]+)\}")
_SQL_PARTS = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|(--[^\n]*|/\*(?!\+).*?(?:\*/|\Z))""", re.DOTALL)
_PYTHON_PARTS = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|(#[^\n]*)""")
_SHELL_TOKEN = re.compile(
    r"""\\.|\$\(|\$\{(?P<braced>\d{1,4})(?P<default>:?[-+=])?\}?|\$(?P<digit>\d)|\$\{?\#|\$\{|["'`(){}]|(?<![^\s;&|(])\#"""
    r"""|(?<!<)<<-?[ \t]*(?P<quote>['"\\]?)(?P<word>[A-Za-z_]\w*)['"]?|(?P<set>\bset[ \t]+(?:--|[^-+\s]))|\n""",
    re.DOTALL,
)
_FUNCTION_HEAD = re.compile(r"(?:\(\s*\)|\bfunction\s+[\w:.-]+)\s*\Z")


def _without_comments(code: str, parts: re.Pattern[str]) -> str:
    return parts.sub(lambda match: " " * len(match[0]) if match[1] else match[0], code)


def text_variables(code: str, *, sql: bool) -> Iterator[Use]:
    own = set(re.findall(r"(?i)\bset\s+hivevar:(\w+)", code))
    for match in TEXT_VARIABLE.finditer(_without_comments(code, _SQL_PARTS) if sql else code):
        if match[1] not in own:
            yield match[1], match.span()


def pyodps_arguments(code: str) -> Iterator[Use]:
    code = _without_comments(code, _PYTHON_PARTS)
    # Code that has an `args` of its own, or looks before it reads, is not ours to judge.
    if re.search(r"(?m)^[ \t]*args\s*=|\b(?:def|lambda|for)\b[^:\n]*\bargs\b[^.\[]", code):
        return
    own = {
        match[1] or match[2]
        for match in re.finditer(r"""args\[['"](\w+)['"]\]\s*=(?!=)|['"](\w+)['"] (?:not )?in args""", code)
    }
    for match in re.finditer(r"""(?<![\w.])args\[\s*u?['"]([^'"\n]+)['"]\s*\]""", code):
        if match[1] not in own:
            yield match[1], match.span()


def python_arguments(code: str) -> Iterator[Use]:
    if "len(sys.argv)" not in code:
        for match in re.finditer(r"\bsys\.argv\[([1-9]\d{0,3})\]", _without_comments(code, _PYTHON_PARTS)):
            yield match[1], match.span()


def shell_arguments(code: str) -> Iterator[Use]:
    """Each `$N` that is the script's own: not a function's or awk's, and with no default."""
    return _Shell(code).arguments()


class _Shell:
    def __init__(self, code: str) -> None:
        self._code = code
        self._at = 0
        self._open: list[str] = []
        """Quotes, brackets and function bodies."""
        self._here: re.Match[str] | None = None
        """A here-document that starts on the next line."""

    def arguments(self) -> Iterator[Use]:
        while match := _SHELL_TOKEN.search(self._code, self._at):
            self._at = match.end()
            quoted = self._open[-1:] == ['"']
            if match["set"] and not quoted:
                if re.search(r"(?:\A|[\n;])[ \t]*\Z", self._code[max(0, match.start() - 40) : match.start()]):
                    return
            elif match[0] == "\n" and self._here and not quoted:
                yield from self._here_document(self._here)
            elif match["digit"] or match["braced"]:
                if match["braced"] and not match[0].endswith("}"):
                    self._open.append("{")
                yield from self._use(match)
            else:
                self._step(match, quoted=quoted)

    def _use(self, match: re.Match[str]) -> Iterator[Use]:
        number = int(match["digit"] or match["braced"])
        if number and not match["default"] and "function" not in self._open:
            yield str(number), match.span()

    def _step(self, match: re.Match[str], *, quoted: bool) -> None:
        token, opened = match[0], self._open
        if token in ('"', "`"):
            opened.pop() if opened[-1:] == [token] else opened.append(token)
        elif token.startswith(("$(", "${")):
            opened.append(token[1])
        elif quoted:
            return
        elif token in ("'", "#"):
            end = self._code.find("\n" if token == "#" else "'", self._at)
            self._at = len(self._code) if end < 0 else end + (token == "'")
        elif token in ("{", "("):
            is_body = _FUNCTION_HEAD.search(self._code, max(0, match.start() - 200), match.start())
            opened.append("function" if is_body and token == "{" else token)
        elif (token, *opened[-1:]) in (("}", "{"), ("}", "function"), (")", "(")):
            opened.pop()
        elif match["word"]:
            self._here = match

    def _here_document(self, start: re.Match[str]) -> Iterator[Use]:
        end = re.compile(rf"^\t*{start['word']}$", re.MULTILINE).search(self._code, self._at)
        stop = end.end() if end else len(self._code)
        for match in () if start["quote"] else _SHELL_TOKEN.finditer(self._code, self._at, stop):
            if match["digit"] or match["braced"]:
                yield from self._use(match)
        self._at, self._here = stop, None
