"""What an object needs of others and offers to them, as keys that match whether it is from git or was read."""

import re
from collections.abc import Iterator

from lhmc.deploy.units import links
from lhmc.model.objects import Function, Node, Object, Resource, Task
from lhmc.platforms.remote import Unit

_CALL = re.compile(r"\b(\w+)\s*\(")
_QUOTED = re.compile(r"""(?<=["'])[\w.\-]+(?=["'])""")


def offers(member: Object) -> Iterator[str]:
    yield member.address
    if isinstance(member, Task):
        yield member.id
        yield from member.outputs
    elif isinstance(member, Resource | Function):
        yield _named(member.kind, member, member.name)


def needs(unit: Unit, *, in_code: bool) -> dict[str, bool]:
    """Each key, and whether it is needed in the same cycle.

    Code needs a function that it calls and a resource whose name it quotes. Looking takes time, so it is optional.
    """
    found: dict[str, bool] = {}
    for member in unit:
        for link in links(member):
            for key in filter(None, (link.output, link.target and link.target[1])):
                found[key] = found.get(key, False) or link.cycle == "same"
        if isinstance(member, Function):
            found |= {_named("resource", member, name): True for name in member.resources}
        if in_code and isinstance(member, Node) and member.code:
            found |= {_named("function", member, name): True for name in _CALL.findall(member.code)}
            found |= {_named("resource", member, name): True for name in _QUOTED.findall(member.code)}
    return found


def _named(kind: str, neighbour: Object, name: str) -> str:
    return f"{kind} {neighbour.workspace} {name.casefold()}"
