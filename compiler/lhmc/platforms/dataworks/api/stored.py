"""What a saved object looks like when nothing has gone wrong: the server fills in, rewrites and withholds values."""

import hashlib
from typing import Any

import msgspec
from msgspec.structs import replace

from lhmc.model.diagnostic import LhmcError
from lhmc.model.node_type import NodeType
from lhmc.model.objects import Node, Object, Resource, Task
from lhmc.platforms.dataworks.flowspec.commands import ASSIGNMENT, DO_WHILE, LOOPS
from lhmc.platforms.dataworks.flowspec.reader import read_documents
from lhmc.platforms.dataworks.flowspec.writer import Writer, encode
from lhmc.platforms.fields import Document
from lhmc.platforms.remote import Unit, Write

DEFAULT_PRIORITY = 1
_KEPT = ("id", "ignore", "depends_on", "inputs", "provides", "join", "calls")
_ANY_LANGUAGE = (ASSIGNMENT, LOOPS[DO_WHILE].end)
"""Here the language decides how the code is run."""
_SERVER_DEFAULTS = ("owner", "timezone", "resource_group", "cu", "datasource", "max_iterations", "parallelism")


def as_stored(write: Write) -> Unit:
    top = write.unit[0]
    written = msgspec.json.decode(encode(Writer(write.workspace).document(top)))
    reading = read_documents({top.address: written}, write.workspace)
    if reading.refused:
        raise LhmcError(f"{top.address} could not be read back once saved: {reading.refused[top.address]}")
    live = {member.id: member for member in write.live or ()}
    applied = {key: member for member in write.applied for key in (member.address, member.id)}
    members = []
    for member in write.unit:
        echo = reading.workspace.objects[member.address]
        stored = replace(echo, **{key: getattr(member, key) for key in _KEPT if hasattr(member, key)})
        if isinstance(member, Resource):
            stored = replace(stored, code=member.code, file=member.file, url=member.url, partial=member.partial)
        if (same := live.get(member.id)) and type(same) is type(member):
            former = applied.get(member.id) or applied.get(member.address)
            stored = _filled(stored, same, former, write)
        members.append(stored)
    return tuple(members)


def with_kept_values(write: Write) -> Unit:
    """An import resets what it is not sent, so it is also sent the live values that git leaves to the server."""
    keys = (*_SERVER_DEFAULTS, "datasource_type", "flowspec")
    return tuple(
        replace(member, **{key: getattr(stored, key) for key in keys if hasattr(member, key)})
        for member, stored in zip(write.unit, as_stored(write) if write.live else write.unit, strict=True)
    )


def _filled(wanted: Object, live: Object, former: Object | None, write: Write) -> Object:
    """What git leaves unset is the server's choice, unless it is what git itself set at the last deploy."""

    def left_to_server(key: str) -> bool:
        return getattr(wanted, key, False) is None and getattr(former, key, None) != getattr(live, key)

    values = {key: getattr(live, key) for key in _SERVER_DEFAULTS if left_to_server(key)}
    values["flowspec"] = _raw(wanted.flowspec, live.flowspec, former.flowspec if former else {})
    wanted = replace(wanted, **values)
    if type_name := getattr(wanted, "type", None):
        wanted = _typed(wanted, live, write.workspace.node_type(type_name), former)
    if isinstance(wanted, Resource) and isinstance(live, Resource):
        return _resource(wanted, live, former)
    if isinstance(wanted, Node) and isinstance(live, Node):
        wanted = _node(wanted, live)
    return _task(wanted, live, write) if isinstance(wanted, Task) and isinstance(live, Task) else wanted


def _raw(wanted: Document, live: Document, former: Document) -> Document:
    merged = {key: value for key, value in live.items() if key not in former} | wanted
    for key, value in live.items():
        own, before = wanted.get(key, {}), former.get(key, {})
        if all(isinstance(each, dict) for each in (value, own, before)) and (inner := _raw(own, value, before)):
            merged[key] = inner
    return merged


def _typed(wanted: Any, live: Any, node_type: NodeType, former: Object | None) -> Any:
    """The server has its own words for these, so the type's default is only lhmc's guess."""
    values = {}
    for key in ("datasource_type", "language"):
        guessed = {getattr(wanted, key, False), getattr(former, key, None)} <= {None, getattr(node_type, key)}
        if guessed and (
            node_type.name not in _ANY_LANGUAGE if key == "language" else wanted.datasource == live.datasource
        ):
            values[key] = getattr(live, key)
    return replace(wanted, **values)


def _resource(wanted: Resource, live: Resource, former: Object | None) -> Resource:
    """No call returns a file or its address, so only the last deploy tells whether they have changed."""
    if wanted.url is None and wanted.file is None:
        return wanted if wanted.code or live.code else replace(wanted, code=live.code, partial=live.partial)
    digest = wanted.file and hashlib.sha256(wanted.file).digest()
    if isinstance(former, Resource) and (former.url != wanted.url or former.file not in (wanted.file, digest)):
        return wanted
    return replace(wanted, code=live.code, file=live.file, url=live.url, partial=live.partial)


def _node(wanted: Node, live: Node) -> Node:
    if wanted.resource_group == live.resource_group:
        wanted = replace(wanted, resource_group_id=live.resource_group_id)
    if not (wanted.code or live.code) or (wanted.di and _same_json(wanted.code, live.code)):
        wanted = replace(wanted, code=live.code, partial=live.partial)
    return wanted


def _same_json(one: str | None, other: str | None) -> bool:
    try:
        return bool(msgspec.json.decode(one or "") == msgspec.json.decode(other or ""))
    except msgspec.DecodeError:
        return False


def _task(wanted: Task, live: Task, write: Write) -> Task:
    top = write.unit[0]
    if wanted.priority is None and live.priority == DEFAULT_PRIORITY:
        wanted = replace(wanted, priority=DEFAULT_PRIORITY)
    if isinstance(top, Task) and top.schedule and top.schedule.kind == "manual":
        # Only its nodes tell a manual workflow's time zone, and they need not.
        wanted = replace(wanted, timezone=live.timezone and wanted.timezone)
        if wanted.address == top.address and wanted.kind == "workflow" and not live.outputs:
            # Its flat document has no place for outputs.
            wanted = replace(wanted, outputs=())
        if (automatic := f"{write.workspace.environment.project}.{live.name}") in live.outputs:
            wanted = replace(wanted, outputs=tuple(sorted({*wanted.outputs, automatic})))
    return wanted
