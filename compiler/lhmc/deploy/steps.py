"""The three-way comparison of one top-level object: git, what lhmc last applied, and the platform."""

from collections.abc import Sequence

from msgspec.structs import replace

from lhmc.deploy.edits import console_edits, drafted_by_other_stage, edit_words
from lhmc.deploy.identity import resolved, wanted, write_of
from lhmc.deploy.plan import Step
from lhmc.deploy.site import Item
from lhmc.deploy.state import as_applied
from lhmc.deploy.survey import relinks
from lhmc.deploy.units import differences
from lhmc.model.objects import Object, Resource
from lhmc.model.properties import PROPERTIES
from lhmc.platforms.remote import Unit
from lhmc.review.change import Change, PropertyChange


def step_for(item: Item, *, publishing: bool) -> Step:
    """What would make the platform agree with git. The item has been read."""
    site, record = item.site, item.record
    live, seen = resolved(item, item.live or ()), resolved(item, record.seen if record else ())
    unit = wanted(item)
    expected = site.remote.as_stored(write_of(site, unit, item.live)) if unit else ()
    differing = differences(live, expected, site.workspace)
    foreign = drafted_by_other_stage(item, live)
    edits = [] if foreign or not (live or unit) else console_edits(item, live, differing)
    if item.offline and all(edit.address != live[0].address for edit in edits):
        edits = [Change("update", *live[0].ref, live[0].kind, (), live[0], live[0]), *edits]
    if not unit:
        return Step(item, delete=bool(live), before=live, changes=differing, edits=edits)

    untouched = not differences(seen, live, site.workspace)
    if foreign:
        # This stage still runs what it was last given, whatever the other has put into the draft.
        expected = site.remote.as_stored(write_of(site, unit, seen))
    before, after = _with_unseen(item, seen, seen if foreign else live, expected, unit)
    changes = differences(before, after, site.workspace) if foreign or after != expected else differing
    # A value that git leaves unset, or a binary file, can be wrong without being a difference.
    doubtful = bool(record.pending) if record else _has_file(unit)
    save = bool(differing or edits) or after != expected or doubtful or (foreign and not untouched) or relinks(item)
    current = record and record.published and untouched
    running = bool(current) and not save
    publish = publishing and not running
    if not (changes or edits) and (save or publish or record is None):
        note = _reason(item, saving=save)
        changes = [Change("update", *after[0].ref, after[0].kind, (), before[0], after[0], notes=(note,))]
    return Step(
        item,
        delete=bool(live) and unit[0].address in site.new,
        save=save,
        publish=publish,
        running=running,
        before=before,
        after=after,
        given=_given(item, seen, live, unit) if record or foreign else (),
        changes=_attributed(changes, edits, after),
        edits=edits,
        unowned=record is None and bool(live and differing) and not foreign,
    )


def _has_file(unit: Unit) -> bool:
    """No call returns a binary file, so only a record can show that the platform has the right one."""
    return isinstance(unit[0], Resource) and unit[0].file is not None


def _with_unseen(item: Item, last: Unit, before: Unit, expected: Unit, unit: Unit) -> tuple[Unit, Unit]:
    """Add git's changes that the platform cannot show: a new binary file, or a value given back to the server."""
    if not (item.record and item.record.applied and before):
        return before, expected
    site, applied = item.site, resolved(item, item.record.applied)
    seen, old, new, asked = (_by_id(each) for each in (last, before, expected, unit))
    for change in differences(applied, as_applied(item.source), site.workspace):
        same = (change.kind, site.ids.get(change.address, ""))
        if not (change.before and change.after and same in old and same in seen and same in new):
            continue
        for key in {each.key for each in change.properties}.intersection(asked[same].__struct_fields__):
            value = getattr(asked[same], key)
            if getattr(seen[same], key, None) == getattr(old[same], key, None) == getattr(new[same], key) != value:
                # The record has only a digest of the old file.
                old[same] = replace(old[same], **{key: None if key == "file" else getattr(change.before, key)})
                new[same] = replace(new[same], **{key: value})
    return tuple(old.values()), tuple(new.values())


def _given(item: Item, last: Unit, live: Unit, unit: Unit) -> Unit:
    """What was last applied, with whatever has been put into the draft since."""
    ids, applied = (item.record.ids, resolved(item, item.record.applied)) if item.record else ({}, ())
    known = _by_id(unit) | {(member.kind, ids.get(member.id, member.id)): member for member in applied}
    seen, members = _by_id(last), []
    for key, member in _by_id(live).items():
        if key in seen and key in known:
            fields = PROPERTIES.keys() & member.__struct_fields__
            since = {name: value for name in fields if (value := getattr(member, name)) != getattr(seen[key], name)}
            members.append(replace(known[key], **since))
        else:
            members.append(member)
    return tuple(members)


def _by_id(unit: Unit) -> dict[tuple[str, str], Object]:
    """Where ids are names, a workflow and one of its nodes may have the same."""
    return {(member.kind, member.id): member for member in unit}


def _reason(item: Item, *, saving: bool) -> str:
    if item.record is None:
        return "adopted: it exists and equals git, and counts as not published"
    if saving and relinks(item):
        return "saved again, since an upstream has a new id"
    if item.record.waiting:
        return "its publication is waiting for a person"
    return "saved again, to be sure of the draft" if saving else "saved, but not published"


def _attributed(changes: Sequence[Change], edits: Sequence[Change], after: Unit) -> list[Change]:
    """Mark each change as git's, or as the undoing of a console edit."""
    edited = {edit.address: edit for edit in edits}
    marked = []
    for change in changes:
        edit = edited.pop((change.before or change).address, None)
        marked.append(_undoing(change, edit) if edit else replace(change, source="git"))
    # The rest are edits of values that git leaves to the server.
    wanted_by_id = _by_id(after)
    for edit in edited.values():
        if edit.after and (member := wanted_by_id.get((edit.after.kind, edit.after.id))):
            reset = tuple(PropertyChange(each.name, each.after, each.before) for each in edit.properties)
            marked.append(_undoing(Change("update", *member.ref, member.kind, reset, edit.after, member), edit))
    return marked


def _undoing(change: Change, edit: Change) -> Change:
    return replace(change, source="console", notes=(f"{edit_words(edit)}; only --overwrite undoes that",))
