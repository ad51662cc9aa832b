"""What lhmc remembers between deploys, and its JSON: a ledger for each side of each project, and the lock."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from lhmc.model.diagnostic import LhmcError
from lhmc.model.estate import Environment, Workspace
from lhmc.model.objects import Function, Node, Object, Resource, Workflow
from lhmc.platforms.remote import Unit

FORMAT = 1
LOCK_FILE = "lock.json"
PART_BYTES = 8 * 2**20
"""A larger ledger goes on in NAME+2.json and so on, since git hosts refuse very large files."""
_KINDS: dict[str, type[Object]] = {each.kind: each for each in (Workflow, Node, Resource, Function)}


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One top-level object that lhmc owns."""

    commit: str
    published: bool
    waiting: bool = False
    """Its publication waits for a person."""
    ids: dict[str, str] = {}
    """Git's id to the platform's, where they differ."""
    upstream: dict[str, str] = {}
    """The platform's ids of the other units' objects that it was linked to, by address."""
    applied: Unit = ()
    """Git's objects, as last saved and read back without a difference. See `as_applied`."""
    seen: Unit = ()
    """The platform's objects, as last read by a deploy."""
    pending: Unit = ()
    """What a deploy set out to write or delete, and is not known to have finished."""

    @property
    def top(self) -> Object:
        return (self.applied or self.pending or self.seen)[0]


class Target(Struct, frozen=True):
    """Where a workspace was deployed: enough to reach it again when git no longer has it."""

    workspace: str
    platform: str
    environment: Environment

    @classmethod
    def of(cls, workspace: Workspace) -> "Target":
        return cls(workspace.name, workspace.platform, workspace.environment)

    def may_share_objects(self, other: "Target") -> bool:
        """A setting that only one of the two has may be the other's default."""
        ours, theirs = self.environment, other.environment
        pairs = ((ours.region, theirs.region), (ours.workspace_id, theirs.workspace_id))
        same_project = (self.platform, ours.project_id) == (other.platform, theirs.project_id)
        return same_project and all(one == two or None in (one, two) for one, two in pairs)

    def same_place(self, other: "Target") -> bool:
        """Names do not count: renaming a workspace or an environment in git moves nothing."""
        ours, theirs = self.environment, other.environment
        return self.may_share_objects(other) and (ours.stage, ours.workspace_id) == (theirs.stage, theirs.workspace_id)

    @property
    def name(self) -> str:
        place = self.environment
        parts = (self.platform, place.region, place.project_id, place.workspace_id, place.stage)
        return quote("-".join(part for part in parts if part), safe="")


class Ledger(Struct, frozen=True, omit_defaults=True):
    target: Target
    objects: tuple[Record, ...] = ()
    deleted: dict[str, str] = {}
    """The commit that removed each path, so that an older commit does not bring the object back."""


class Lease(Struct, frozen=True):
    token: str
    holder: str
    expires: datetime


class State(Struct, frozen=True):
    ledgers: tuple[Ledger, ...] = ()
    lease: Lease | None = None


def as_applied(unit: Unit) -> Unit:
    """Git's unit without what never reaches the platform, and with a digest in place of a binary file."""
    members = (replace(member, ignore={}) if member.ignore else member for member in unit)
    return tuple(
        replace(member, file=hashlib.sha256(member.file).digest())
        if isinstance(member, Resource) and member.file is not None
        else member
        for member in members
    )


def plain_unit(unit: Unit) -> list[dict[str, Any]]:
    """Only fields with a value are kept, so a new property leaves stored units and their digests as they are."""
    return [{"kind": member.kind} | _with_values(msgspec.to_builtins(member)) for member in unit]


def encode(state: State) -> dict[str, bytes]:
    files = {
        f"{ledger.target.name}{f'+{number}' if number > 1 else ''}.json": _json(part)
        for ledger in state.ledgers
        for number, part in enumerate(_parts(ledger), 1)
    }
    return files | ({LOCK_FILE: _json(msgspec.to_builtins(state.lease))} if state.lease else {})


def decode(files: Mapping[str, bytes]) -> State:
    ledgers: dict[str, Ledger] = {}
    lease = None
    for name, data in sorted(files.items()):
        try:
            if name == LOCK_FILE:
                lease = msgspec.convert(versioned(name, data), Lease)
            elif name.endswith(".json"):
                part = _ledger(versioned(name, data))
                known = ledgers.get(part.target.name, Ledger(part.target))
                ledgers[part.target.name] = Ledger(
                    part.target, known.objects + part.objects, known.deleted | part.deleted
                )
        except (msgspec.MsgspecError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise LhmcError(
                f"{name} on the branch lhmc-state is damaged: {error}",
                "revert the commit that damaged it, or delete the file: the next deploy adopts the objects again",
            ) from None
    return State(tuple(ledgers.values()), lease)


def versioned(name: str, data: bytes) -> dict[str, Any]:
    """A JSON object of a format that this release knows. Raises msgspec's error or ValueError for anything else."""
    document = msgspec.json.decode(data.decode("utf-8-sig"), type=dict[str, Any])
    if not isinstance(document.get("format"), int):
        raise ValueError("it has no format number")
    if document["format"] > FORMAT:
        raise LhmcError(f"{name} has format {document['format']}, and this lhmc reads up to {FORMAT}", "upgrade lhmc")
    return document


_UNITS = ("applied", "seen", "pending")


def _parts(ledger: Ledger) -> list[dict[str, Any]]:
    target, size = msgspec.to_builtins(ledger.target), 0
    parts = [{"target": target, "deleted": ledger.deleted, "objects": []}]
    for record in sorted(ledger.objects, key=lambda record: record.top.address):
        if size > PART_BYTES:
            parts.append({"target": target, "objects": []})
            size = 0
        plain = msgspec.to_builtins(replace(record, applied=(), seen=(), pending=()))
        plain |= _with_values({key: plain_unit(getattr(record, key)) for key in _UNITS})
        parts[-1]["objects"].append(plain)
        size += len(msgspec.json.encode(plain))
    return parts


def _ledger(document: dict[str, Any]) -> Ledger:
    records = tuple(
        replace(
            msgspec.convert({key: value for key, value in data.items() if key not in _UNITS}, Record),
            **{key: _unit(data.get(key, ())) for key in _UNITS},
        )
        for data in document["objects"]
    )
    if not all(record.applied or record.seen or record.pending for record in records):
        raise ValueError("an entry names no object")
    return replace(msgspec.convert(document | {"objects": []}, Ledger), objects=records)


def _unit(members: Iterable[dict[str, Any]]) -> Unit:
    return tuple(msgspec.convert(member, _KINDS[member["kind"]]) for member in members)


def _with_values(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, (), [], {})}


def _json(document: dict[str, Any]) -> bytes:
    return msgspec.json.format(msgspec.json.encode({"format": FORMAT} | document), indent=1) + b"\n"
