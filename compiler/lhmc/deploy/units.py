"""Units, the top-level objects with all that is inside them: taking them apart, relinking and comparing them."""

import dataclasses
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from lhmc.model.estate import Estate, Workspace
from lhmc.model.links import relinked
from lhmc.model.objects import Dependency, Node, Object, Task
from lhmc.platforms.remote import Unit
from lhmc.review.change import Change
from lhmc.review.compare import compare


def unit_of(workspace: Workspace, top: Object) -> Unit:
    return (top, *workspace.inside(top.address))


def path(member: Object) -> str:
    """The address without the workspace, whose name may change while the project stays."""
    return member.address.partition("/")[2]


def holding(workspace: Workspace, members: Iterable[Object]) -> Workspace:
    return dataclasses.replace(workspace, objects={member.address: member for member in members})


def differences(before: Unit, after: Unit, workspace: Workspace) -> list[Change]:
    """Ids say which object is which. Neither they nor `partial` are anything that a deploy could change."""
    if before == after:
        return []
    old, new = (Estate((holding(workspace, unit),)) for unit in (before, after))
    changes = (
        replace(change, properties=tuple(each for each in change.properties if each.key not in ("id", "partial")))
        for change in compare(old, new)
    )
    return [change for change in changes if change.properties or change.action != "update"]


def links(member: Object) -> Iterator[Dependency]:
    if isinstance(member, Task):
        yield from member.depends_on
    if isinstance(member, Node):
        yield from (variable.upstream for variable in member.inputs.values() if variable.upstream)
        yield from (variable.upstream for variable in member.provides.values() if variable.upstream)
        yield from (condition.upstream for condition in (member.join.conditions if member.join else ()))
        if member.calls:
            yield member.calls


def outer_links(unit: Unit) -> list[Dependency]:
    """The links that lead to another unit of the estate."""
    own = {member.ref for member in unit}
    return [link for member in unit for link in links(member) if link.target and link.target not in own]


def rebased(unit: Unit, workspace: Workspace) -> Unit:
    """A stored unit, under the names that its workspace and environment have now."""
    environment = workspace.environment.name
    if not unit or (unit[0].environment, unit[0].workspace) == (environment, workspace.name):
        return unit
    top = unit[0]

    def moved(address: str) -> str:
        first, _, rest = address.partition("/")
        return f"{workspace.name}/{rest}" if first == top.workspace else address

    def follow(link: Dependency) -> Dependency:
        if link.target and link.target[0] == top.environment:
            return replace(link, target=(environment, moved(link.target[1])))
        return link

    return tuple(
        replace(
            relinked(member, follow),
            environment=environment,
            address=moved(member.address),
            parent=member.parent and moved(member.parent),
        )
        for member in unit
    )
