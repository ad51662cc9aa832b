"""Parameters and code as DataWorks will run them."""

import re
from datetime import datetime, tzinfo
from functools import lru_cache

from lhmc.model.node_type import NodeType
from lhmc.model.objects import Node
from lhmc.platforms.arguments import with_arguments, with_python_statement
from lhmc.platforms.base import Run
from lhmc.timing.parameters import evaluate
from lhmc.timing.parameters.syntax import SYSTEM_VARIABLES, WORKFLOW
from lhmc.timing.value import Value

_VARIABLE = re.compile(r"\$\{([^${}\s]+)\}")


def value(text: str, run: Run) -> Value:
    if WORKFLOW in text:
        return evaluate(text, run.at, run.parameters)
    return _evaluate(text, run.at, run.at.tzinfo, run.at.fold)


@lru_cache(maxsize=65536)
def _evaluate(text: str, at: datetime, zone: tzinfo | None, fold: int) -> Value:
    # Zone and fold are only part of the cache's key: one instant compares equal in every zone.
    return evaluate(text, at)


def code(node: Node, node_type: NodeType, run: Run) -> Value:
    text, style = node.code or "", node_type.variables
    if style == "none":
        return Value(text)
    values = {name: value(built_in, run).text for name, built_in in SYSTEM_VARIABLES.items()}
    known = {name: each for name, each in run.parameters.items() if each is not None}
    pending = {*run.parameters, *node.inputs} - set(known)
    if style == "args":
        missing = sorted(pending)
        text = with_python_statement(text, f"args = {known!r}")
    else:
        used = dict.fromkeys(_VARIABLE.findall(text))
        missing = [name for name in used if name in pending or name.startswith("dag.")]
        values |= known if style == "text" else {}
        text = _VARIABLE.sub(lambda variable: values.get(variable[1], variable[0]), text)
    if style == "shell":
        # The values are in the order in which the platform passes them: as listed, or sorted by name.
        missing += [name for name in run.parameters if name in pending and name not in missing]
        arguments = [known.get(name, f"<{name}>") for name in run.parameters]
        text = with_arguments(text, node.language or node_type.language, arguments)
    unknown = [f"{name} is known only at run time" for name in missing]
    if style == "text" and "date" in used and known.get("date") != values["bdp.system.bizdate"]:
        unknown.append(
            "DataWorks once gave every variable named date the business date; whether it still does is unknown"
        )
    return Value(text, tuple(unknown), complete=not missing)
