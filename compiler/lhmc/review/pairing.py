"""Which object on one side is which on the other."""

from collections.abc import Iterator

from lhmc.model.estate import Estate
from lhmc.model.objects import Object, Ref, address_in


def pair(before: Estate, after: Estate) -> dict[Ref, Object]:
    """What each object of `before` has become: the one with its id, or else the one in its place."""
    pairs: dict[Ref, Object] = {}
    left, free = [], dict(after.objects)
    for ref, old in before.objects.items():
        new = free.get(ref)
        if new is not None and new.id == old.id:
            pairs[ref] = free.pop(ref)
        else:
            left.append(old)
    if not left:
        return pairs

    by_id = {_identity(after, new): new for new in free.values() if new.id}
    for old in left:
        if new := by_id.pop(_identity(before, old), None):
            pairs[old.ref] = free.pop(new.ref)
    # A container comes before what it holds, so a node follows its renamed workflow.
    for old in left:
        if old.ref not in pairs and (place := next((each for each in _places(old, pairs) if each in free), None)):
            pairs[old.ref] = free.pop(place)
    return pairs


def _identity(estate: Estate, member: Object) -> tuple[str, str, str]:
    """An id means something only within its project."""
    return (member.environment, estate.workspace_of(member).environment.project, member.id)


def _places(old: Object, pairs: dict[Ref, Object]) -> Iterator[Ref]:
    if old.parent is not None and (container := pairs.get((old.environment, old.parent))):
        yield (old.environment, address_in(container.address, old.name))
    else:
        yield old.ref
