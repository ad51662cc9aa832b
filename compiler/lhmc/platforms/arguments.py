"""Values that a platform passes to a script, written as a first statement, so that the script runs as it is."""

import re
import shlex
from collections.abc import Sequence

# A shebang, an encoding, a docstring and `from __future__` must all stay in front.
_PYTHON_HEAD = re.compile(r'(?:[ \t]*(?:#.*)?\n|(?s:"""(?:(?!""").)*""")\n|from __future__ .*\n)*')
_SHEBANG = re.compile(r"(?:#!.*\n)?")


def with_arguments(code: str, language: str | None, values: Sequence[str]) -> str:
    """Replacing `$1` as text would be wrong: inside a function or an awk program it is something else."""
    if not values:
        return code
    if "python" in (language or "").lower():
        return with_python_statement(code, f"import sys; sys.argv[1:] = {list(values)!r}")
    return _after(_SHEBANG, code, f"set -- {shlex.join(values)}")


def with_python_statement(code: str, statement: str) -> str:
    return _after(_PYTHON_HEAD, code, statement)


def _after(head: re.Pattern[str], code: str, statement: str) -> str:
    match = head.match(code)
    at = match.end() if match else 0
    return f"{code[:at]}{statement}\n{code[at:]}"
