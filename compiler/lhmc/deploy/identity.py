"""Which live object is which of git's. An object that exists keeps its id, and links follow."""

from collections.abc import Mapping

from msgspec.structs import replace

from lhmc.deploy.concealing import revealed
from lhmc.deploy.site import Item, Site
from lhmc.deploy.units import differences, holding, links, outer_links, path, rebased
from lhmc.model.estate import Estate
from lhmc.model.links import relinked
from lhmc.model.objects import Dependency, Object, Ref, Task, derive_id
from lhmc.platforms.remote import Unit, Write


def assign_ids(site: Site) -> None:
    """Fill in the site's ids from what is known of the platform so far."""
    site.ids, site.new = {}, set()
    site.addresses = {each.id: f"{site.workspace.name}/{path(each)}" for item in site.items for each in item.held}
    taken = set(site.addresses)
    for item in site.items:
        matches = _matches(item)
        site.addresses |= {held.id: address for address, held in matches.items()}
        replaced = _replaced(item, matches)
        for member in item.source:
            if member.parent in replaced:
                replaced.add(member.address)
            if member.address in matches and member.address not in replaced:
                site.ids[member.address] = matches[member.address].id
                continue
            proposal = member.id
            while proposal in taken:
                proposal = derive_id(proposal, member.address)
            site.ids[member.address], site.addresses[proposal] = proposal, member.address
            site.new.add(member.address)


def learn_ids(item: Item, stored: Unit) -> None:
    """Take the ids that the platform has given to a unit that was just saved."""
    site = item.site
    for member in stored:
        if site.item_at.get(member.address) is item:
            site.ids[member.address], site.addresses[member.id] = member.id, member.address


def wanted(item: Item) -> Unit:
    """Git's unit with the platform's ids, and with the live values of what git leaves to the platform."""
    ids = item.site.ids
    by_id = {member.id: member for member in item.live or ()}
    by_address = {member.address: member for member in item.live or ()}
    members = []
    for member in item.source:
        same = by_id.get(ids[member.address])
        former = same or by_address.get(member.address)
        kept: dict[str, object] = {"id": ids[member.address]}
        if member.owner is None and former:
            kept["owner"] = former.owner
        if "code" in member.partial and same:
            kept |= {"code": getattr(same, "code", None), "partial": tuple(set(member.partial) - {"code"})}
        members.append(replace(member, **kept))
    return tuple(members)


def own_ids(item: Item) -> dict[str, str]:
    ids = item.site.ids
    return {member.id: ids[member.address] for member in item.source if ids[member.address] != member.id}


def upstream_ids(item: Item) -> dict[str, str]:
    """The ids by which the unit is linked to others of its workspace."""
    return {address: item.site.ids[address] for address in _by_id(item.site, item.source)}


def _by_id(site: Site, unit: Unit) -> list[str]:
    targets = (link.target for link in outer_links(unit) if link.target and not link.output)
    return sorted({address for _, address in targets if address in site.ids})


def detached(site: Site, unit: Unit) -> Unit:
    """With ids in place of other units' addresses, so that it keeps its meaning when git renames them."""
    outside = set(_by_id(site, unit))

    def follow(link: Dependency) -> Dependency:
        if link.target and not link.output and link.target[1] in outside:
            return replace(link, target=None, output=site.ids[link.target[1]])
        return link

    return tuple(relinked(member, follow) for member in unit) if outside else unit


def resolved(item: Item, unit: Unit, *, strictly: bool = False) -> Unit:
    """A live or stored unit, with its links spelt as git spells them wherever they mean the same.

    A link to an object that is to be replaced or deleted gets that object's address, unless `strictly`.
    """
    site = item.site
    spelling: dict[str, tuple[Ref | None, str | None]] = {}
    written = [link for member in item.source for link in links(member)]
    for link in written:
        upstream = link.target and site.estate.objects.get(link.target)
        if isinstance(upstream, Task) and not link.output:
            spelling |= dict.fromkeys(upstream.outputs, (link.target, None))
    spelling |= {link.output: (link.target, link.output) for link in written if link.output}

    def follow(link: Dependency) -> Dependency:
        if link.output in spelling:
            target, output = spelling[link.output]
            return replace(link, target=target, output=output)
        address = site.addresses.get(link.output or "")
        if address and not (strictly and site.ids.get(address) != link.output):
            return replace(link, target=(site.workspace.environment.name, address), output=None)
        return link

    return tuple(relinked(member, follow) for member in revealed(rebased(unit, site.workspace), item.live or ()))


def write_of(site: Site, unit: Unit, live: Unit | None) -> Write:
    """The unit among just what it links to, so that a write costs the same in an estate of any size."""
    here = (site.workspace.environment.name, site.workspace.name)
    groups: dict[tuple[str, str], dict[str, Object]] = {here: {}}
    for link in outer_links(unit):
        member = site.estate.objects.get(link.target) if link.target else None
        while member:
            place = (member.environment, member.workspace)
            bound = replace(member, id=site.ids[member.address]) if place == here else member
            groups.setdefault(place, {})[member.address] = bound
            member = site.estate.objects[member.environment, member.parent] if member.parent else None
    groups[here] |= {member.address: member for member in unit}
    workspaces = [
        holding(site.estate.workspace(*place) or site.workspace, (members[address] for address in sorted(members)))
        for place, members in groups.items()
    ]
    return Write(unit, live or None, workspaces[0], Estate(tuple(workspaces)))


def _matches(item: Item) -> dict[str, Object]:
    """For each address in git, the held object with its id, or else the one of its name in its container."""
    source, held = item.source, item.held
    if not (source and held):
        return {}
    known = item.record.ids if item.record else {}
    free = {member.id: member for member in held[1:]}
    matches = {source[0].address: held[0]}
    for member in source[1:]:
        if same := free.pop(known.get(member.id, member.id), None) or free.pop(member.id, None):
            matches[member.address] = same
    places = {(member.parent, member.name): member for member in free.values()}
    for member in source[1:]:
        container = matches.get(member.parent or "")
        if container and member.address not in matches and (container.address, member.name) in places:
            matches[member.address] = places[container.address, member.name]
    return matches


def _replaced(item: Item, matches: Mapping[str, Object]) -> set[str]:
    if not (item.live and item.selected):
        return set()
    bound = tuple(
        replace(each, id=matches[each.address].id) if each.address in matches else each for each in item.source
    )
    return {each.address for each in differences(item.live, bound, item.site.workspace) if each.action == "replace"}
