"""DataArts' expression language: `#{…}` inside text. Parsed, checked and, as far as it is documented, evaluated."""

from lhmc.timing.el.evaluator import decide, render
from lhmc.timing.el.lint import NodeUse, Problem, canonical, check, nodes_used
from lhmc.timing.el.syntax import ElError, PastTheEndError
from lhmc.timing.el.values import Facts, Unknown

__all__ = [
    "ElError",
    "Facts",
    "NodeUse",
    "PastTheEndError",
    "Problem",
    "Unknown",
    "canonical",
    "check",
    "decide",
    "nodes_used",
    "render",
]
