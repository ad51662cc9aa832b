"""Small pieces of sentences that every format shares."""

from collections.abc import Sequence
from typing import Any

from lhmc.model import values


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 3, *, complete: bool = True) -> str:
    """As in "a, b and c". Without `complete` there are more than these."""
    if len(names) > most + 1 or not complete:
        left = max(len(names) - most, 0)
        rest = f"{left:,} more" if complete else f"over {left:,} more" if left else "more"
        return f"{', '.join(names[:most])} and {rest}"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def near(address: str, other: str) -> str:
    """How `other` is named from `address`: by its name alone where it is beside it or inside it."""
    folder, _, name = other.rpartition("/")
    return name if "/" in folder and folder in (address, address.rpartition("/")[0]) else other


def top_of(address: str) -> str:
    """The address of the workflow or stand-alone node that a task's address lies in."""
    return "/".join(address.split("/")[:2])


def value_words(value: Any) -> str:
    """A plain value on one line, as YAML would have it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {value_words(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(value_words, value)) + "]"
    return "null" if value is None else values.text(value) or '""'


def link_words(link: Any) -> str:
    """A plain `depends_on` entry: whom it waits for, in which cycle."""
    if not isinstance(link, dict):
        return str(link)
    if cycle := link.get("previous_cycle"):
        return "its own previous cycle" if cycle == "self" else "its children's previous cycle"
    name = link.get("node") or link.get("output")
    return f"the previous cycle of {name}" if link.get("cycle") else str(name)
