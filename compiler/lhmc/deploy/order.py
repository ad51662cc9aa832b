"""What must be finished before each step begins."""

from collections.abc import Iterator, Sequence

from lhmc.deploy.plan import Step
from lhmc.deploy.site import Item, Site
from lhmc.deploy.units import rebased
from lhmc.deploy.uses import needs, offers
from lhmc.model.objects import Task

Vertex = Item | None
"""None stands between the writes and the deletions."""

# Workflows can wait for each other in a ring although their nodes do not. The weakest reason then gives way.
_WRITES_FIRST, _PREFERRED, _HANDOVER, _UPSTREAM, _NEW_UPSTREAM = range(5)


def prerequisites(sites: Sequence[Site], steps: Sequence[Step]) -> dict[Vertex, list[Vertex]]:
    """For each object, those that come before it, without a ring. Unchanged objects are there to pass a failure on."""
    waits: dict[Vertex, dict[Vertex, int]] = {item: {} for site in sites for item in site.items} | {None: {}}
    for later, earlier, strength in (*_building(sites, steps), *_removing(steps)):
        if later is not earlier:
            waits[later][earlier] = max(strength, waits[later].get(earlier, strength))
    break_rings(waits)
    return {vertex: list(earlier) for vertex, earlier in waits.items()}


def _building(sites: Sequence[Site], steps: Sequence[Step]) -> Iterator[tuple[Vertex, Vertex, int]]:
    items = [item for site in sites for item in site.items]
    provider = {key: item for item in items for member in item.source for key in offers(member)}
    in_code = any(not isinstance(step.item.top, Task) for step in steps)
    new = {key for step in steps for key in _arriving(step.item)}
    for item in items:
        for key, same_cycle in needs(item.source, in_code=in_code).items():
            if key in provider:
                yield item, provider[key], (_NEW_UPSTREAM if key in new else _UPSTREAM) if same_cycle else _PREFERRED
    # A message that is sent before its receiver listens may be lost.
    for sender, receiver in sites[0].estate.events if sites else ():
        if sender.environment == receiver.environment == sites[0].workspace.environment.name:
            yield provider[sender.address], provider[receiver.address], _PREFERRED


def _arriving(item: Item) -> set[str]:
    """What git offers and the stage may not have yet. Nothing that waits for it can be published before it."""
    record = item.record
    running = record.applied if record and (record.published or record.pending) else ()
    known = {key for member in running if member.address not in item.site.new for key in offers(member)}
    return {key for member in item.source for key in offers(member)} - known


def _removing(steps: Sequence[Step]) -> Iterator[tuple[Vertex, Vertex, int]]:
    """A name or output is given up after its users have let go of it, and before another object takes it."""
    given_up: dict[str, Item] = {}
    for step in steps:
        kept = set() if step.delete else {key for member in step.after for key in offers(member)}
        held = rebased(step.item.held, step.item.site.workspace) if step.calls_platform else ()
        given_up |= {key: step.item for member in held for key in offers(member) if key not in kept}
    in_code = any(not isinstance(item.top, Task) for item in given_up.values())
    for step in steps:
        item = step.item
        for key in needs(rebased(item.held, item.site.workspace), in_code=in_code):
            if key in given_up:
                yield given_up[key], item, _PREFERRED if given_up[key].source else _HANDOVER
        for member in step.after:
            yield from (
                (item, given_up[key], _HANDOVER) for key in offers(member) if key in given_up and key != member.id
            )
        # Nothing is deleted while what may be meant to take its place has not arrived.
        if item.source:
            yield None, item, _WRITES_FIRST
        else:
            yield item, None, _PREFERRED


def break_rings(waits: dict[Vertex, dict[Vertex, int]]) -> None:
    done: set[Vertex] = set()
    for start in waits:
        # A depth-first walk, kept in a dict for its order and its quick look-up.
        trail = {} if start in done else {start: iter(list(waits[start]))}
        while trail:
            vertex = next(reversed(trail))
            earlier = next((each for each in trail[vertex] if each not in done and each in waits[vertex]), vertex)
            if earlier is vertex:
                done.add(trail.popitem()[0])
            elif earlier not in trail:
                trail[earlier] = iter(list(waits[earlier]))
            else:
                ring = [earlier]
                for each in reversed(trail):
                    ring.append(each)
                    if each is earlier:
                        break
                later, weakest = min(zip(ring[1:], ring, strict=False), key=lambda edge: waits[edge[0]][edge[1]])
                del waits[later][weakest]
                while next(reversed(trail)) is not later:
                    trail.popitem()
