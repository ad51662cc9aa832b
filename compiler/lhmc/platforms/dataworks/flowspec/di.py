"""A data integration job's JSON, and the places in it that `di` stands for."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw

from lhmc.model.objects import Di, Node
from lhmc.model.values import number
from lhmc.platforms.dataworks.flowspec.commands import DI
from lhmc.platforms.dataworks.inferred import NESTED_JOB, SOURCE_KEYS
from lhmc.platforms.fields import Document

# A decimal stays the text that it was: 1.10 is not 1.1 to every plug-in.
_DECODER = msgspec.json.Decoder(float_hook=lambda digits: Raw(digits.encode()))


class JobError(ValueError):
    """The code is no job. `offset` is where the JSON breaks, if that is the trouble."""

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message)
        self.offset = offset


class NoPlaceError(ValueError):
    """The job has no place for the key of `di` named in `key`."""

    def __init__(self, key: str, message: str, hint: str) -> None:
        super().__init__(message)
        self.key = key
        self.hint = hint


class Job:
    def __init__(self, code: str) -> None:
        self._outer = _parse(code)
        nested = self._outer.get(NESTED_JOB)
        try:
            self._nested = _parse(nested) if isinstance(nested, str) and nested else nested
        except JobError as error:
            raise JobError(f"in `{NESTED_JOB}`: {error}") from None
        self._levels = [each for each in (self._outer, self._nested) if isinstance(each, dict)]
        self.changed = False

    @property
    def is_datax(self) -> bool:
        """Whether it has the form of open-source DataX, which DataWorks refuses."""
        job = self._outer.get("job")
        return isinstance(job, dict) and "content" in job and "steps" not in self._outer

    def text(self) -> str:
        if isinstance(self._nested, dict) and isinstance(self._outer[NESTED_JOB], str):
            self._outer[NESTED_JOB] = msgspec.json.encode(self._nested).decode()
        return msgspec.json.format(msgspec.json.encode(self._outer), indent=2).decode() + "\n"

    def settings(self) -> Di:
        """What the first place of each setting says."""
        reader, writer = next(self._steps("reader"), {}), next(self._steps("writer"), {})
        extends = [level["extend"] for level in self._levels if isinstance(level.get("extend"), dict)]
        return Di(
            _sources(reader),
            next(iter(_sources(writer)), None),
            next(filter(None, (_name(each.get("resourceGroup")) for each in extends)), None),
            next(filter(None, (_amount(each.get("cu")) for each in extends)), None),
        )

    def apply(self, di: Di) -> None:
        for parameter in self._only("reader", "sources") if di.sources else ():
            self._connect(parameter, di.sources)
        for parameter in self._only("writer", "target") if di.target else ():
            self._connect(parameter, (str(di.target),) * max(1, len(_connections(parameter))))
        for extend in self._extends("resourceGroup", "resource_group") if di.resource_group else ():
            self._set(extend, "resourceGroup", di.resource_group)
        for extend in self._extends("cu", "cu") if di.cu else ():
            if di.cu and _amount(extend.get("cu")) != di.cu:
                self._set(extend, "cu", str(number(di.cu)) if isinstance(extend.get("cu"), str) else number(di.cu))

    def _steps(self, category: str, levels: list[Document] | None = None) -> Iterator[Document]:
        for level in levels or self._levels:
            for step in level["steps"] if isinstance(level.get("steps"), list) else ():
                matches = isinstance(step, dict) and str(step.get("category")).lower() == category
                if matches and isinstance(step.setdefault("parameter", {}), dict):
                    yield step["parameter"]

    def _only(self, category: str, key: str) -> list[Document]:
        most = max(len(list(self._steps(category, [level]))) for level in self._levels)
        if most != 1:
            message = f"the job has {most or 'no'} steps of the category {category}, and `di.{key}` needs one"
            raise NoPlaceError(key, message, "name the data sources in the job itself, or mend its `steps`")
        return list(self._steps(category))

    def _connect(self, parameter: Document, names: tuple[str, ...]) -> None:
        connections = _connections(parameter)
        if len(connections) != len(names) and (connections or len(names) > 1):
            connections = _shards(connections, len(names))
            self._set(parameter, "connection", connections)
        for connection, name in zip(connections, names, strict=False):
            self._set(connection, "datasource", name)
        for key in [key for key in SOURCE_KEYS if key in parameter] or ([] if connections else ["datasource"]):
            if parameter.get(key) not in names:
                self._set(parameter, key, names[0])

    def _extends(self, field: str, key: str) -> list[Document]:
        jobs = [level for level in self._levels if "steps" in level or "extend" in level]
        if not jobs or not all(isinstance(level.get("extend", {}), dict) for level in jobs):
            raise NoPlaceError(key, f"the job has no place for `di.{key}`", "a job has `steps`, and an object `extend`")
        present = [level["extend"] for level in jobs if field in level.get("extend", ())]
        return present or [level.setdefault("extend", {}) for level in jobs]

    def _set(self, holder: Document, key: str, value: Any) -> None:
        if holder.get(key) != value:
            holder[key] = value
            self.changed = True


def _shards(connections: list[Document], count: int) -> list[Document]:
    """Connections that differ only in their data source can be repeated or dropped. Others hold tables of their own."""
    if not connections:
        hint = 'give the reader "connection": [{"table": [...]}], which is repeated for each source'
        raise NoPlaceError("sources", "several sources need a reader with a `connection` list", hint)
    first, *others = [{**each, "datasource": None} for each in connections]
    if any(each != first for each in others):
        message = f"the job has {len(connections)} different connections, but `di.sources` names {count}"
        raise NoPlaceError("sources", message, "name one source for each connection, in their order")
    return [dict(connections[0]) for _ in range(count)]


def _connections(parameter: Document) -> list[Document]:
    listed = parameter.get("connection")
    return listed if isinstance(listed, list) and all(isinstance(each, dict) for each in listed) else []


def _sources(parameter: Document) -> tuple[str, ...]:
    names = [_name(each.get("datasource")) for each in _connections(parameter) or [parameter]]
    return tuple(filter(None, names)) if all(names) else ()


def _name(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def _amount(value: Any) -> float | None:
    try:
        amount = float(bytes(value) if isinstance(value, Raw) else value)
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if 0 < amount < float("inf") else None


def _parse(code: str) -> Document:
    try:
        job = _DECODER.decode(code)
    except (ValueError, RecursionError):
        raise _explain(code) from None
    if not isinstance(job, dict):
        raise JobError("it is not an object in { }", 0)
    return job


def _explain(code: str) -> JobError:
    """The standard parser is slower, but knows the place."""
    try:
        json.loads(code)
    except json.JSONDecodeError as error:
        return JobError(error.msg.removesuffix(" at").removesuffix(" starting").lower(), error.pos)
    except (ValueError, RecursionError):
        pass
    return JobError("it holds NaN, Infinity, half a character, or too much nesting", 0)


@lru_cache(maxsize=256)
def write_job(code: str, di: Di) -> str:
    """The code itself where it already says the same. Raises JobError or NoPlaceError."""
    job = Job(code)
    job.apply(di)
    return job.text() if job.changed else code


def read_job(code: str) -> Di | None:
    """The settings on which all places of the job agree, so that writing them back changes nothing."""
    try:
        found = Job(code).settings()
    except JobError:
        return None
    if not _says(code, found):
        parts = {key: getattr(found, key) for key in Di.__struct_fields__}
        found = Di(**{key: value for key, value in parts.items() if _says(code, Di(**{key: value}))})
    return None if found == Di() else found


def _says(code: str, di: Di) -> bool:
    try:
        return write_job(code, di) == code
    except NoPlaceError:
        return False


def effective(node: Node) -> Node:
    """The node as it is read back: `di` written into the code, and all that the code says in `di`."""
    if node.type != DI or node.code is None:
        return node
    try:
        code = write_job(node.code, node.di) if node.di else node.code
    except (JobError, NoPlaceError):
        return node
    return msgspec.structs.replace(node, code=code, di=read_job(code))
