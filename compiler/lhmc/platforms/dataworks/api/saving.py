"""Saving one top-level object: a scheduled or event workflow by import, anything else piece by piece.

Either way it ends by reading the draft and updating what still differs, since the server drops edges silently.
"""

import dataclasses
from collections.abc import Callable
from graphlib import TopologicalSorter

from msgspec.structs import replace

from lhmc.model.objects import Object, Resource, Task
from lhmc.platforms.dataworks.api import catalogue
from lhmc.platforms.dataworks.api.client import Client
from lhmc.platforms.dataworks.api.drafts import Draft, Drafts
from lhmc.platforms.dataworks.api.errors import ApiError, ForbiddenError
from lhmc.platforms.dataworks.api.stored import as_stored, with_kept_values
from lhmc.platforms.dataworks.api.studio import Studio
from lhmc.platforms.dataworks.api.updates import depends_in, to_create, to_update
from lhmc.platforms.dataworks.flowspec.writer import Writer
from lhmc.platforms.fields import Document
from lhmc.platforms.remote import Listed, Say, Unit, Write


def is_manual(top: Object) -> bool:
    return isinstance(top, Task) and top.schedule is not None and top.schedule.kind == "manual"


def place_of(top: Object, container_id: str | None = None) -> dict[str, str]:
    """Where listings show `top`, or the nodes of a container within it."""
    if container_id is None and top.kind != "node":
        return {"Type": "ManualWorkflow"} if is_manual(top) else {}
    manual = catalogue.MANUAL_WORKFLOW if top.kind == "workflow" else catalogue.MANUAL_TASK
    scene = {"Scene": manual if is_manual(top) else catalogue.SCHEDULED}
    return scene | {"ContainerId": container_id} if container_id else scene


class Saving:
    def __init__(self, client: Client, studio: Studio, drafts: Drafts, write: Write, say: Say) -> None:
        self._client, self._studio, self._drafts, self._write, self._say = client, studio, drafts, write, say
        self._top = write.unit[0]
        self._live = {member.id: member for member in write.live or ()}
        self._ids = {member.address: member.id for member in write.unit}
        """Proposals, until the server has made its own."""

    def save(self, take_offline: Callable[[], object]) -> Draft:
        if self._write.live:
            self._relocate(self._write.live[0])
        imported = self._top.kind == "workflow" and not is_manual(self._top)
        if imported:
            self._say("importing")
            exists = bool(self._live)
            self._ids[self._top.address] = self._studio.import_workflow(self._top, self._whole, exists=exists)
        else:
            self._say("saving")
            self._remove_dropped(take_offline)
            self._rename_members(self._write.live or ())
            self._create_missing()
            draft, amended = self._amend(first=True)
            if not amended:
                return draft
        # An import may keep a field that it is not sent, which then has to be cleared.
        draft, amended = self._amend(first=imported)
        return self._checked(self._read()) if amended else draft

    def _whole(self, workflow_id: str) -> Document:
        self._ids[self._top.address] = workflow_id
        write = self._bound(with_kept_values(self._write))
        return Writer(write.workspace).document(write.unit[0])

    def _bound(self, unit: Unit) -> Write:
        """The write with `unit`, under the ids that are known by now."""
        unit = tuple(replace(member, id=self._ids[member.address]) for member in unit)
        objects = {**self._write.workspace.objects, **{member.address: member for member in unit}}
        return replace(self._write, unit=unit, workspace=dataclasses.replace(self._write.workspace, objects=objects))

    def _relocate(self, live: Object) -> None:
        if live.name != self._top.name:
            self._say("renaming")
            self._studio.rename(live, self._top.name, place_of(live))
        if live.folder != self._top.folder:
            self._say("moving")
            self._studio.move(replace(live, name=self._top.name), self._top.folder, place_of(live))

    def _remove_dropped(self, take_offline: Callable[[], object]) -> None:
        wanted = set(self._ids.values())
        ids = {member.address: member.id for member in self._live.values()}
        for node in reversed([member for member in self._live.values() if member.id not in wanted]):
            place = place_of(self._top, ids[node.parent or ""])
            try:
                self._studio.delete(node, place)
            except ForbiddenError:
                raise
            except ApiError as error:
                # A published node cannot be deleted, and no pipeline takes an inner node offline by itself.
                if not (is_manual(self._top) and self._write.publishing):
                    error.hint = f'if "{node.name}" is published, take it offline in the console and deploy again'
                    raise
                take_offline()
                self._studio.delete(node, place)

    def _rename_members(self, live: Unit) -> bool:
        ids = {member.address: member.id for member in live}
        names = {self._ids[member.address]: member.name for member in self._write.unit}
        taken = {(each.parent, each.name) for each in live[1:] if each.id in names}
        due = [each for each in live[1:] if names.get(each.id, each.name) != each.name]
        for node in due:
            name = names[node.id]
            if (node.parent, name) in taken:
                # Its holder is renamed later, and may be waiting for this node's name.
                name = f"lhmc_{node.id}"
                due.append(replace(node, name=name))
            self._studio.rename(node, name, place_of(self._top, ids[node.parent or ""]))
            taken ^= {(node.parent, node.name), (node.parent, name)}
        return bool(due)

    def _create_missing(self) -> None:
        missing = {member.address: member for member in self._write.unit if member.id not in self._live}
        unborn = {member.id for member in missing.values()}
        workspace = self._write.workspace
        writer = Writer(workspace, lambda ref: self._ids.get(ref[1]) or workspace.objects[ref[1]].id)
        before = {address: [each for each in _needs(member) if each in missing] for address, member in missing.items()}
        for address in TopologicalSorter(before).static_order():
            member = missing[address]
            place = place_of(self._top, self._ids[member.parent] if member.parent else None)
            self._ids[address] = self._studio.create(member, to_create(writer.alone(member), unborn), place)
            unborn.remove(member.id)

    def _amend(self, *, first: bool) -> tuple[Draft, bool]:
        """Read the draft and update what differs. Returns it as it was read, and whether it has been changed since."""

        def attempt(_: bool) -> tuple[Draft, bool]:
            draft = self._read()
            if self._rename_members(draft.unit):
                draft = self._read()
            updates = self._updates(draft, first=first)
            for member, document in updates:
                self._studio.update(member, document)
            return draft, bool(updates)

        return self._client.converge(attempt)

    def _read(self) -> Draft:
        top = self._top
        draft = self._drafts.require(Listed(top.kind, top.name, self._ids[top.address], top.folder))
        present = {member.id for member in draft.unit}
        for member in draft.unit:
            if member.address in self._ids and self._ids[member.address] not in present:
                self._ids[member.address] = member.id
        return draft

    def _updates(self, draft: Draft, *, first: bool) -> list[tuple[Object, Document]]:
        """Only the first round clears what git no longer sets: after it, the same value is the server's default."""
        write = replace(self._bound(self._write.unit), live=draft.unit, applied=self._write.applied if first else ())
        stored = self._bound(as_stored(write))
        ours, theirs = Writer(stored.workspace), Writer(draft.workspace)
        live = {member.id: member for member in draft.unit}
        updates = []
        for member, expected in zip(write.unit, stored.unit, strict=True):
            if member.id in live:
                old = theirs.alone(live[member.id])
                # The model leaves out the edge to the root, and a stand-alone node's inputs repeat its edges.
                depends = depends_in(draft.fetched.document if _stands_alone(member) else old)
                upload = first and isinstance(member, Resource) and member.id in self._live and member.code is None
                if document := to_update(ours.alone(expected), old, depends, force=upload):
                    updates.append((member, document))
        return updates

    def _checked(self, draft: Draft) -> Draft:
        """The caller compares the rest. It cannot see these edges."""
        if _stands_alone(self._top) and any("flow" in each["spec"] for _, each in self._updates(draft, first=False)):
            raise self._client.failure(f'DataWorks did not keep the dependencies of "{self._top.name}"')
        return draft


def _stands_alone(member: Object) -> bool:
    return member.kind == "node" and member.parent is None


def _needs(member: Object) -> list[str | None]:
    links = member.depends_on if isinstance(member, Task) else ()
    return [member.parent, *(link.name for link in links if link.cycle == "same")]
