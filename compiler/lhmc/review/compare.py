"""Two estates to the changes between them."""

from collections.abc import Iterator

from msgspec import structs, to_builtins

from lhmc.model.estate import Estate, Workspace
from lhmc.model.objects import Object, at_or_under, derive_id
from lhmc.review.change import Change, PropertyChange
from lhmc.review.difference import change, differences, plain_differences
from lhmc.review.pairing import pair


def compare(before: Estate, after: Estate, *, unreadable: set[str] | None = None) -> list[Change]:
    """Every object that changes, in the order of `after`, then the deletions.

    `unreadable` holds addresses or workspace names that one side could not read. Nothing at or below them is compared.
    """
    pairs = pair(before, after)
    was = {id(new): before.objects[ref] for ref, new in pairs.items()}
    deleted = [old for ref, old in before.objects.items() if ref not in pairs]
    moves = {ref: new.ref for ref, new in pairs.items() if new.address != ref[1]}
    # Whoever takes a deleted object's address does not take its place in others' dependencies.
    moves |= {old.ref: (old.environment, f"{old.address} (deleted)") for old in deleted if old.ref in after.objects}

    changes = []
    for workspace in after.workspaces:
        for new in workspace.objects.values():
            old = was.get(id(new))
            if old == new and not moves:
                continue
            found = differences(old, new, workspace, moves)
            if old and old.id != new.id and not (_has_derived_id(old, before) and _has_derived_id(new, after)):
                found += (PropertyChange("id", old.id, new.id),)
            if found or not old:
                changes.append(change(old, new, found, workspace))
    for old in deleted:
        workspace = before.workspace_of(old)
        changes.append(change(old, None, differences(old, None, workspace), workspace))
    return [each for each in changes if not at_or_under(each.address, unreadable)] if unreadable else changes


def compare_settings(before: Estate, after: Estate) -> list[Change]:
    """Changes to where and how a workspace is deployed, such as its project, which no object shows."""
    return [
        Change("update", new.environment.name, new.name, "workspace", found)
        for new in after.workspaces
        if (old := before.workspace(new.environment.name, new.name)) and (found := tuple(_settings(old, new)))
    ]


def _has_derived_id(member: Object, estate: Estate) -> bool:
    """An id that nobody wrote down follows the project and the address, whose changes are listed already."""
    return member.id == derive_id(estate.workspace_of(member).environment.project, member.address)


def _settings(old: Workspace, new: Workspace) -> Iterator[PropertyChange]:
    before, after = (
        {"platform": each.platform, "conditions": each.conditions, "wire_names": dict(each.wire_names)}
        | structs.asdict(each.environment)
        for each in (old, new)
    )
    for key in after:
        yield from plain_differences(key, before[key], after[key])
    for key, now in new.node_types.items():
        if key == now.name and (was := old.node_types.get(key, now)) != now:
            yield from plain_differences(f"node_types.{key}", to_builtins(was), to_builtins(now))
