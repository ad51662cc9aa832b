"""Simple properties into and out of a wire document, as the property table says, and raw fields beside them."""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any

from lhmc.model.diagnostic import KeyPath
from lhmc.model.objects import Object
from lhmc.model.properties import OWN, PROPERTIES

Document = dict[str, Any]


class Fields:
    """The properties of one class of object that have a wire path on one platform. Get one from `fields`."""

    def __init__(self, platform: str, of: type[Object]) -> None:
        self._rows = [
            (each, wire, path)
            for each in PROPERTIES.values()
            if each.key in of.__struct_fields__ and (wire := each.wires.get(platform))
            if (path := wire.path(of.kind)) and path != OWN
        ]
        self.paths = {path: each.key for each, _, path in self._rows}
        """Each dotted wire path, with its YAML key."""
        keys = [each.key for each, _, _ in self._rows]
        # attrgetter gives a tuple only for two names or more.
        self._values = attrgetter(*keys, "kind", "kind")
        # Most nodes of an estate differ in none of these values.
        self._document = lru_cache(maxsize=1024)(self._build)

    def write(self, member: Object) -> Document:
        """The fields that have a value or a default. The result is shared between calls: copy what you change."""
        return self._document(self._values(member))

    def read(self, document: Document) -> dict[str, Any]:
        """Take the fields out of a document, by YAML key, with defaults. Raises ValueError naming a bad one."""
        values = {}
        for each, wire, path in self._rows:
            found = take(document, path)
            try:
                if isinstance(found, dict | list):
                    raise ValueError("it should be a single value")
                value = wire.decode(found, each.value)
            except (ValueError, OverflowError) as error:
                raise ValueError(f"`{path}`: {error}") from None
            values[each.key] = wire.default if value is None else value
        return values

    def _build(self, values: tuple[Any, ...]) -> Document:
        document: Document = {}
        for (_, wire, path), value in zip(self._rows, values, strict=False):
            if (effective := wire.default if value is None else value) is not None:
                put(document, path, wire.encode(effective))
        return document


@cache
def fields(platform: str, of: type[Object]) -> Fields:
    return Fields(platform, of)


def put(document: Document, path: str, value: Any) -> None:
    *parents, key = path.split(".")
    for parent in parents:
        document = document.setdefault(parent, {})
    document[key] = value


def take(document: Document, path: str) -> Any:
    """Remove the value at a dotted path, and the mappings that this leaves empty. None where there is none."""
    if "." not in path:
        return document.pop(path, None)
    key, _, rest = path.partition(".")
    inner = document.get(key)
    if not isinstance(inner, dict):
        return None
    value = take(inner, rest)
    if not inner:
        del document[key]
    return value


def merge(document: Mapping[str, Any], raw: Mapping[str, Any]) -> Document:
    """A copy of `document` with raw fields over it. Neither is changed.

    Mappings merge. A raw list never drops what the model wrote: an item joins the one of the same `name`, or is added.
    """
    merged = dict(document)
    for key, value in raw.items():
        written = merged.get(key)
        if isinstance(value, dict) and isinstance(written, dict):
            merged[key] = merge(written, value)
        elif isinstance(value, list) and isinstance(written, list):
            merged[key] = _merge_items(written, value)
        elif value is not None:
            merged[key] = value
    return merged


def _merge_items(written: list[Any], raw: list[Any]) -> list[Any]:
    items = list(written)
    places = {item_name(item): place for place, item in enumerate(written)}
    for item in raw:
        if (name := item_name(item)) is not None and name in places:
            items[places[name]] = merge(items[places[name]], item)
        else:
            items.append(item)
    return items


def item_name(item: object) -> str | None:
    return str(item["name"]) if isinstance(item, dict) and "name" in item else None


def clashes(raw: Mapping[str, Any], modelled: Mapping[str, str]) -> Iterator[tuple[KeyPath, str]]:
    """Each place where raw fields would overwrite one of the dotted paths in `modelled`, with that path's value."""
    for key, value in raw.items():
        below = {path.partition(".")[2]: name for path, name in modelled.items() if path.startswith(f"{key}.")}
        if key in modelled:
            yield (key,), modelled[key]
        elif below and isinstance(value, dict):
            yield from (((key, *path), name) for path, name in clashes(value, below))
        elif below and value is not None:
            yield (key,), next(iter(below.values()))
