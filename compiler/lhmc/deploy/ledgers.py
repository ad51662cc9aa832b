"""From the sites of a deploy back to the state."""

from collections.abc import Sequence

from lhmc.deploy.site import Site
from lhmc.deploy.state import Ledger, State, Target
from lhmc.deploy.units import path


def ledgers_after(state: State, sites: Sequence[Site], commit: str) -> list[Ledger]:
    """Every ledger, with the sites' records as they are at this moment."""
    replaced = {id(site.ledger) for site in sites}
    ledgers = [ledger for ledger in state.ledgers if id(ledger) not in replaced]
    for site in sites:
        records = tuple(filter(None, [item.record for item in site.items]))
        old = site.ledger or Ledger(Target.of(site.workspace))
        present = {path(record.top) for record in records}
        deleted = old.deleted | {path(record.top): commit for record in old.objects}
        deleted = {key: value for key, value in sorted(deleted.items()) if key not in present}
        if records or deleted:
            ledgers.append(Ledger(Target.of(site.workspace), records, deleted))
    return ledgers
