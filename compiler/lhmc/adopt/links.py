"""Reaching every link of an object, whichever property holds it."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct, structs

from lhmc.model.objects import Dependency, Object
from lhmc.source.fields import LINKED

Relink = Callable[[Dependency], Dependency]


def relinked(member: Object, change: Relink) -> dict[str, Any]:
    """The properties that hold links, with each link changed."""
    return {key: _within(value, change) for key in LINKED if (value := getattr(member, key, None))}


def _within(value: Any, change: Relink) -> Any:
    if isinstance(value, Dependency):
        return change(value)
    if isinstance(value, tuple):
        return tuple([_within(part, change) for part in value])
    if isinstance(value, dict):
        return {key: _within(part, change) for key, part in value.items()}
    if isinstance(value, Struct):
        return type(value)(*_within(structs.astuple(value), change))
    return value
