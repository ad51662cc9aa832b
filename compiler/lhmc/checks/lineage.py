"""SQL that reads a table without waiting for the task that fills it."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from lhmc.checks.producers import NAME, Producers, plain_sql
from lhmc.model.diagnostic import rule
from lhmc.model.estate import Estate
from lhmc.model.objects import Node, Object, Ref, Task
from lhmc.model.problem import Problem

if TYPE_CHECKING:
    from sqlglot import exp

UNAWAITED_TABLE = rule(
    "unawaited-table",
    "warning",
    "A script reads a table whose producer is not upstream of it, so it may read old data. `diff` checks the scripts "
    "that change, and `validate --lineage` all of them.",
    reads=("code", "depends_on"),
)
MAX_PARSED_CHARACTERS = 500_000

_NAME = re.compile(NAME)
_VARIABLE = re.compile(r"[$#]\{[^{}\n]*\}|\$\[[^\[\]\n]*\]")


def lineage_problems(estate: Estate, nodes: Iterable[Node]) -> Iterator[Problem]:
    """Parsing is slow, so it only confirms what a scan of the words suspects."""
    scripts = [(node, dialect) for node in nodes if (dialect := _dialect(estate, node)) is not None]
    if not scripts:
        return
    producers = Producers(estate)
    mentions = [
        (node, dialect, name, group)
        for node, dialect in scripts
        for name in dict.fromkeys(_NAME.findall(plain_sql(node.code or "")))
        if (group := producers.of(name, node)) and not _plainly_follows(estate, node, group)
    ]
    answers = estate.graph.waits_for([(node.ref, group) for node, _, _, group in mentions]) if mentions else []
    faults = [
        (node, name, min(group), span)
        for (node, dialect, name, group), waits in zip(mentions, answers, strict=True)
        if not waits and (span := _tables_read(node.code or "", dialect).get(name))
    ]
    loops = estate.graph.waits_for([(first, frozenset([node.ref])) for node, _, first, _ in faults]) if faults else []
    for (node, name, producer, span), loop in zip(faults, loops, strict=True):
        entry = _entry(node, producer[1])
        entry = f"{{node: {entry}, cycle: previous}}" if loop else entry
        hint = (
            f"add `{entry}` to its `depends_on`; if old data will do, write `ignore: {{{UNAWAITED_TABLE.name}: why}}`"
        )
        message = f'it reads "{name}" without waiting for {producer[1]}, which fills it'
        yield Problem(UNAWAITED_TABLE, node, ("code",), message, hint, span)


def _dialect(estate: Estate, node: Node) -> str | None:
    if not node.code or len(node.code) > MAX_PARSED_CHARACTERS or UNAWAITED_TABLE.name in node.ignore:
        return None
    return estate.workspace_of(node).node_type(node.type).sql


def _plainly_follows(estate: Estate, node: Node, group: Collection[Ref]) -> bool:
    """It fills the table itself, names a producer, or waits for a previous cycle that has one."""
    holder: Object | None = node
    while isinstance(holder, Task):
        if holder.ref in group or any(link.target in group for link in holder.depends_on):
            return True
        for link in holder.depends_on:
            if link.cycle == "children":
                earlier = [each.ref for each in estate.graph.dependants(holder.ref)]
            else:
                earlier = (
                    [link.target or holder.ref]
                    if link.cycle == "self" or (link.cycle == "previous" and link.target)
                    else []
                )
            if any(each.ref in group for ref in earlier for each in _with_inside(estate, ref)):
                return True
        holder = estate.objects.get((holder.environment, holder.parent or ""))
    return False


def _with_inside(estate: Estate, ref: Ref) -> list[Object]:
    member = estate.objects[ref]
    return [member, *estate.workspace_of(member).inside(member.address)]


def _entry(node: Node, address: str) -> str:
    """The address as this node's `depends_on` would have it."""
    folder, _, name = address.rpartition("/")
    if folder == node.address.rpartition("/")[0]:
        return name
    return address.removeprefix(node.workspace) if address.startswith(f"{node.workspace}/") else f"//{address}"


@lru_cache(maxsize=64)
def _tables_read(code: str, dialect: str) -> dict[str, tuple[int, int]]:
    """Each name in lower case, with the span where it is first read."""
    from sqlglot import exp

    found: dict[str, tuple[int, int]] = {}
    for statement in _statements(code, dialect):
        local = {each.alias.lower() for each in statement.find_all(exp.CTE)}
        for table in statement.find_all(exp.Table, bfs=False):
            is_source = isinstance(table.parent, exp.From | exp.Join) or table.arg_key == "using"
            parts = table.parts
            name = ".".join(part.name for part in parts).lower()
            if is_source and parts and name not in local:
                found.setdefault(name, (parts[0].meta.get("start", 0), parts[-1].meta.get("end", 0) + 1))
    return found


def _statements(code: str, dialect: str) -> "Iterator[exp.Expr]":
    """Those that sqlglot understands. Engines have more syntax than it knows, so the rest is no error."""
    from itertools import groupby

    from sqlglot import Dialect, TokenType

    # Otherwise it prints a warning for each statement that it only half understands.
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)
    # A variable becomes a name of the same length, which keeps positions.
    sql = _VARIABLE.sub(lambda match: "_" * len(match[0]), code)
    grammar = Dialect.get_or_raise(dialect)
    try:
        tokens = grammar.tokenize(sql)
    except Exception:  # Besides its own errors, sqlglot lets others through on odd input.
        return
    for is_end, statement in groupby(tokens, key=lambda token: token.token_type is TokenType.SEMICOLON):
        try:
            yield from () if is_end else filter(None, grammar.parser().parse(list(statement), sql))
        except Exception:
            continue
