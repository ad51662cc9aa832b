"""Telling console edits from lhmc's own work, and from what git has since taken over."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from lhmc.deploy.identity import resolved, write_of
from lhmc.deploy.site import Item
from lhmc.deploy.state import Record
from lhmc.deploy.units import differences, path
from lhmc.model.links import relinked
from lhmc.model.objects import Dependency, Object, Task
from lhmc.model.properties import PROPERTIES, plain_at
from lhmc.platforms.remote import Unit
from lhmc.review.change import Change, PropertyChange

_DERIVED_FROM = {"resource_group_id": "resource_group", "datasource_type": "datasource", "di": "code"}
"""Properties that the platform works out from another, so that an edit of that one changes them too."""


def console_edits(item: Item, live: Unit, differing: Sequence[Change]) -> list[Change]:
    """What someone else has changed since the last deploy, and the next would undo.

    `differing` leads from `live` to what git wants. An edit that git agrees with, after a pull for instance, is none.
    """
    record, site = item.record, item.site
    edits = _since(item, record, live) if record else []
    if not (record and edits and item.source):
        return edits
    undone = {edit.address: edit for edit in _among(edits, differing)}
    source = {(member.kind, site.ids[member.address]): member for member in item.source}
    in_git = differences(resolved(item, record.applied), item.source, site.workspace)
    changed_in_git = {change.address: {each.name for each in change.properties} for change in in_git}
    found = []
    for edit in edits:
        member = source.get((edit.after.kind, edit.after.id)) if edit.before and edit.after else None
        lost = undone.get(edit.address)
        if member is None:
            found += [lost] if lost else []
        elif properties := tuple(
            each
            for each in edit.properties
            if not _is_the_consoles(member, each.key)
            and ((lost and each in lost.properties) or _is_reset(member, each, changed_in_git.get(member.address, ())))
        ):
            found.append(replace(edit, properties=properties))
    return found


def _is_the_consoles(member: Object, key: str) -> bool:
    return key in member.partial or (key == "owner" and member.owner is None)


def _is_reset(member: Object, edit: PropertyChange, changed_in_git: Collection[str]) -> bool:
    """A value that git leaves to the server is no difference from git, but saving resets it all the same."""
    if edit.key not in PROPERTIES or plain_at(member, edit.name) is not None:
        return False
    return edit.name not in changed_in_git and _DERIVED_FROM.get(edit.key) not in changed_in_git


def edit_words(edit: Change) -> str:
    if edit.before and edit.after and not edit.properties:
        return "taken offline in the console"
    if edit.before and edit.after:
        return f"edited in the console ({', '.join(each.name for each in edit.properties)})"
    return f"{'deleted' if edit.before else 'added'} in the console"


def drafted_by_other_stage(item: Item, live: Unit) -> bool:
    """Whether the draft is what a deploy to the other side of the same project left there."""
    if not (live and item.site.remote.has_drafts):
        return False
    records = (each for key in {path(item.top), path(live[0])} for each in item.site.sibling_records.get(key, ()))
    return any(not _since(item, record, live) for record in records)


def _since(item: Item, record: Record, live: Unit) -> list[Change]:
    site, seen = item.site, resolved(item, record.seen)
    edits = differences(seen, live, site.workspace)
    if not (edits and record.pending):
        return edits
    if not live:
        return []
    meant = _meant(item, record)
    own_links = {
        (_place(member), link) for member in (*seen, *meant) if isinstance(member, Task) for link in member.depends_on
    }

    def is_foreign(member: Object, change: PropertyChange) -> bool:
        if change.key == "depends_on" and isinstance(member, Task):
            # An edge to a bare id that nothing has is one to an id that was proposed, and that the server did not take.
            added = (link for link in member.depends_on if (_place(member), link) not in own_links)
            return any(link.target or not link.name.isdecimal() for link in added)
        # What is missing has not been written yet, or was dropped by the server.
        return change.before is not None and change.name not in site.remote.unsettled

    unexplained = (
        replace(change, properties=tuple(each for each in change.properties if is_foreign(change.before, each)))
        for change in differences(live, meant, site.workspace)
        if change.before
    )
    return _among(edits, [change for change in unexplained if change.properties])


def _meant(item: Item, record: Record) -> Unit:
    """What an unfinished deploy would have left, had it finished saving."""
    site, live = item.site, item.held
    if record.pending == record.seen:
        return resolved(item, record.seen)

    def follow(link: Dependency) -> Dependency:
        gone = link.target and link.target not in site.estate.objects and link.target not in own
        return replace(link, target=None, output=link.output or link.name) if gone else link

    unit = resolved(item, record.pending, strictly=True)
    own = {member.ref for member in unit}
    # The server may have given the new objects other ids than those that were proposed.
    ids, known = {member.address: member.id for member in live}, {member.id for member in live}
    unit = tuple(each if each.id in known else replace(each, id=ids.get(each.address, each.id)) for each in unit)
    return resolved(item, site.remote.as_stored(write_of(site, tuple(relinked(each, follow) for each in unit), live)))


def _among(edits: Iterable[Change], differing: Sequence[Change]) -> list[Change]:
    """The part of `edits`, which end at the live objects, that `differing`, which starts at them, changes again."""
    again = {change.before.address: change for change in differing if change.before}
    returning = {_place(change.after) for change in differing if change.after and not change.before}
    found = []
    for edit in edits:
        if edit.after is None:
            found += [edit] if edit.before and _place(edit.before) in returning else []
        elif change := again.get(edit.after.address):
            whole = edit.before is None or change.after is None
            names = {each.name for each in change.properties}
            properties = tuple(each for each in edit.properties if whole or each.name in names)
            found += [replace(edit, properties=properties)] if properties else []
    return found


def _place(member: Object) -> str:
    """The address within the unit, which a rename of the unit leaves alone."""
    return path(member).partition("/")[2] if member.parent else ""
