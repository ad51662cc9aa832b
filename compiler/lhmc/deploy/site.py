"""A workspace on its platform: git's objects, the ledger's records and the live objects, side by side."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lhmc.deploy.state import Ledger, Record, State, Target
from lhmc.deploy.units import path, unit_of
from lhmc.model.diagnostic import LhmcError
from lhmc.model.estate import Estate, Workspace
from lhmc.model.objects import Object
from lhmc.platforms import platform
from lhmc.platforms.remote import Listed, Remote, Session, Unit


@dataclass(eq=False)
class Item:
    """One top-level object, in any of the three places."""

    site: "Site"
    source: Unit
    """Git's. Empty if git no longer has it."""
    record: Record | None
    selected: bool = True
    live: Unit | None = None
    """None until it is read, and empty if the platform does not have it."""
    read_at: float = 0
    offline: bool = False
    """Someone took it out of production after lhmc published it. Only `survey.find_offline` looks."""

    @property
    def top(self) -> Object:
        return self.source[0] if self.source or not self.record else self.record.top

    @property
    def address(self) -> str:
        return f"{self.site.workspace.name}/{path(self.top)}"

    @property
    def held(self) -> Unit:
        """The platform's objects, as far as they are known."""
        return self.live if self.live is not None else self.record.seen if self.record else ()


@dataclass(eq=False)
class Site:
    workspace: Workspace
    """Without objects if it is `removed` from git."""
    estate: Estate
    session: Session
    ledger: Ledger | None
    """As it was read."""
    siblings: Sequence[Ledger]
    """The other ledgers of its project. The two stages of a project have one draft between them."""
    removed: bool = False
    items: list[Item] = field(default_factory=list)
    ids: dict[str, str] = field(default_factory=dict)
    """The platform's id for each address in git, or the id that will be proposed."""
    addresses: dict[str, str] = field(default_factory=dict)
    """The other way round, and with the ids of objects that are to be replaced or deleted."""
    new: set[str] = field(default_factory=set)
    """The addresses whose ids are proposals."""

    @cached_property
    def remote(self) -> Remote:
        return platform(self.workspace.platform).connector()(self.workspace, self.estate, self.session)

    @cached_property
    def item_at(self) -> dict[str, Item]:
        """By the address in git of the top-level object, or of anything inside it."""
        return {member.address: item for item in self.items for member in item.source}

    @cached_property
    def sibling_records(self) -> dict[str, list[Record]]:
        """By path."""
        records: dict[str, list[Record]] = {}
        for ledger in self.siblings:
            for record in ledger.objects:
                records.setdefault(path(record.top), []).append(record)
        return records

    @cached_property
    def sibling_tops(self) -> dict[str, Object]:
        """The top-level objects as the other ledgers last saw them, by each id that git or the platform has had."""
        records = (record for ledger in self.siblings for record in ledger.objects if record.seen)
        return {key: record.seen[0] for record in records for key in _ids(record)}


def listed(top: Object) -> Listed:
    return Listed(top.kind, top.name, top.id, top.folder)


def open_sites(estate: Estate, environment: str, state: State, session: Session) -> list[Site]:
    """Each workspace of the environment, and each that only the state still knows there. Makes no call."""
    sites = []
    for workspace in estate.within(environment):
        target = Target.of(workspace)
        _require_own_place(workspace, estate)
        ledgers = [ledger for ledger in state.ledgers if ledger.target.same_place(target)]
        ledger = min(ledgers, key=lambda each: each.target.name != target.name, default=None)
        sites.append(Site(workspace, estate, session, ledger, _siblings(target, ledger, state)))
    for ledger in left_behind(estate, state):
        target = ledger.target
        if target.environment.name == environment:
            workspace = Workspace(
                name=target.workspace,
                platform=target.platform,
                environment=target.environment,
                objects={},
                node_types=platform(target.platform).node_types,
            )
            sites.append(Site(workspace, estate, session, ledger, _siblings(target, ledger, state), removed=True))
    return sites


def left_behind(estate: Estate, state: State) -> list[Ledger]:
    """The ledgers of projects to which git no longer deploys."""
    targets = [Target.of(workspace) for workspace in estate.workspaces]
    return [each for each in state.ledgers if each.objects and not any(map(each.target.same_place, targets))]


def pair_with_records(site: Site) -> None:
    """Give each of git's objects its record: the one with its id, as `mv` keeps it, or else the one at its path."""
    workspace = site.workspace
    site.items = [Item(site, unit_of(workspace, top), None) for top in workspace.top_level]
    free = dict(enumerate(site.ledger.objects if site.ledger else ()))
    by_id = {key: at for at, record in free.items() for key in _ids(record)}
    for item in site.items:
        record = free.get(at := by_id.get(item.top.id, -1))
        if record and (record.top.name == item.top.name or platform(workspace.platform).renames):
            item.record = free.pop(at)
    by_path = {path(record.top): at for at, record in free.items()}
    for item in site.items:
        item.record = item.record or free.pop(by_path.get(path(item.top), -1), None)
    site.items += [Item(site, (), record) for record in free.values()]


def _ids(record: Record) -> Iterable[str]:
    tops = {unit[0].id for unit in (record.applied, record.seen, record.pending) if unit}
    return tops | {ours for ours, theirs in record.ids.items() if theirs in tops}


def _siblings(target: Target, own: Ledger | None, state: State) -> list[Ledger]:
    return [ledger for ledger in state.ledgers if ledger is not own and ledger.target.may_share_objects(target)]


def _require_own_place(workspace: Workspace, estate: Estate) -> None:
    for other in estate.workspaces if workspace.environment.project_id else ():
        if other is not workspace and Target.of(other).same_place(Target.of(workspace)):
            raise LhmcError(
                f"{workspace.name} ({workspace.environment.name}) and {other.name} ({other.environment.name}) "
                f"both deploy to project {workspace.environment.project_id}, and each would delete the other's objects",
                "give each its own `project_id`, `region` or `stage`",
            )
