"""Whom a new schedule holds up. A task starts at its own time only if all that it waits for has run by then."""

from collections.abc import Sequence
from datetime import date, datetime

from msgspec import Struct

from lhmc.model.diagnostic import LhmcError
from lhmc.model.estate import Estate
from lhmc.model.objects import Node, Ref
from lhmc.simulation.engine import simulate


class Delay(Struct, frozen=True):
    address: str
    before: datetime
    after: datetime
    """The earliest that it can start on one day."""


def delays(before: Estate, after: Estate, refs: Sequence[Ref], day: date) -> list[Delay]:
    """Those of the nodes whose first run of the day can start at another time than before."""
    try:
        was, now = _earliest(before, refs, day), _earliest(after, refs, day)
    except LhmcError:  # Past the simulation's limits, or a side has errors.
        return []
    return [Delay(ref[1], was[ref], now[ref]) for ref in refs if ref in was and ref in now and was[ref] != now[ref]]


def _earliest(estate: Estate, refs: Sequence[Ref], day: date) -> dict[Ref, datetime]:
    nodes = [node for ref in refs if isinstance(node := estate.objects.get(ref), Node)]
    starts: dict[Ref, datetime] = {}
    for instance in simulate(estate, nodes, day).instances:
        if instance.state == "runs" and instance.earliest_start:
            starts.setdefault(instance.task.ref, instance.earliest_start)
    return starts
