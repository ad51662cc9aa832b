"""The state is pushed to git, so text that only the platform has is stored as a digest: it may hold a password."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from lhmc.model import values
from lhmc.model.objects import Object
from lhmc.model.properties import PROPERTIES
from lhmc.platforms.remote import Unit

_RAW = [key for key, each in PROPERTIES.items() if each.value is values.RAW]
_MARK = "sha256:"


def concealed(unit: Unit, source: Mapping[str, Object]) -> Unit:
    """With digests for partial code, and for text in raw fields that git does not have. `source` is by address."""

    def conceal(text: str, own: object) -> str:
        return text if text == own or text.startswith(_MARK) else _digest(text)

    members = []
    for member in unit:
        own = source.get(member.address)
        members.append(_mapped(member, own, conceal, code=own is None or "code" in own.partial))
    return tuple(members)


def revealed(unit: Unit, live: Unit) -> Unit:
    """With the live text wherever it still has the stored digest."""

    def reveal(text: str, now: object) -> str:
        return now if isinstance(now, str) and text.startswith(_MARK) and _digest(now) == text else text

    by_id = {(member.kind, member.id): member for member in live}
    return tuple(_mapped(member, by_id.get((member.kind, member.id)), reveal, code=True) for member in unit)


def _mapped(member: Object, other: Object | None, convert: Callable[[str, object], str], *, code: bool) -> Object:
    def walk(value: Any, beside: Any) -> Any:
        if isinstance(value, dict):
            return {
                key: walk(each, beside.get(key) if isinstance(beside, dict) else None) for key, each in value.items()
            }
        if isinstance(value, list):
            others = dict(enumerate(beside)) if isinstance(beside, list) else {}
            return [walk(each, others.get(at)) for at, each in enumerate(value)]
        return convert(value, beside) if isinstance(value, str) else value

    found = {key: getattr(member, key, None) for key in (*_RAW, *["code"] * code)}
    return replace(member, **{key: walk(value, getattr(other, key, None)) for key, value in found.items() if value})


def _digest(text: str) -> str:
    return _MARK + hashlib.sha256(text.encode(errors="replace")).hexdigest()
