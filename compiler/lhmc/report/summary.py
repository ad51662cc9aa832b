"""How much there is, in a few words."""

from collections import Counter
from collections.abc import Iterable, Sequence

from lhmc.model.estate import Workspace
from lhmc.model.objects import Object
from lhmc.review.words import counted


def contents(members: Iterable[Object]) -> str:
    counts = Counter[str](each.kind for each in members)
    kinds = ("workflow", "node", "resource", "function")
    return ", ".join(counted(counts[kind], kind) for kind in kinds if counts[kind]) or "nothing"


def estate_summary(workspaces: Sequence[Workspace]) -> str:
    """An object that is in several environments counts once."""
    members = {address: member for each in workspaces for address, member in each.objects.items()}
    names, environments = {each.name for each in workspaces}, {each.environment.name for each in workspaces}
    places = f"{counted(len(names), 'workspace')} and {counted(len(environments), 'environment')}"
    return f"{contents(members.values())} in {places}"
