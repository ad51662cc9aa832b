"""What `show` prints: one object in full, or many as a table."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from lhmc.model import values
from lhmc.model.diagnostic import KeyPath, Location
from lhmc.model.estate import Estate, Workspace
from lhmc.model.objects import Dependency, Node, Object, Task
from lhmc.model.properties import plain
from lhmc.platforms import platform
from lhmc.report.columns import columns
from lhmc.report.escape import one_line
from lhmc.simulation.effect import takes_effect
from lhmc.simulation.timetable import NextRun, next_runs, schedule_words
from lhmc.simulation.values import parameter_owners, parameter_values, written_parameters

Origin = Callable[[Object, KeyPath], Location | None]
"""Where a value was written. None for a default of the platform or of the node's type."""

_FROM_WORKFLOW = ("schedule", "timezone", "instance_mode")
_SPLIT = ("parameters", "di", "kafka", "properties", "inputs", "provides", "ignore")
"""Mappings whose entries may each come from another place."""
_MOST_NEIGHBOURS = 30


class Place(Struct, frozen=True):
    file: str
    line: int


class Run(Struct, frozen=True):
    time: str
    start: str
    parameters: dict[str, str]
    unknown: list[str]


class Neighbour(Struct, frozen=True):
    address: str
    relation: str = ""


class Description(Struct, omit_defaults=True):
    environment: str
    address: str
    kind: str
    id: str
    properties: dict[str, Any]
    """With what a node takes from its workflow: the schedule, and the parameters that it sees."""
    schedule: str | None
    next_runs: list[Run]
    origins: dict[str, Place | None] | None = None
    upstream: list[Neighbour] | None = None
    downstream: list[Neighbour] | None = None
    nodes: list[str] | None = None
    takes_effect: str | None = None


def summarize(estate: Estate, member: Object, at: datetime, count: int) -> Description:
    """What costs little enough to list for a whole estate."""
    workspace = estate.workspace_of(member)
    properties = plain(member)
    properties.pop("code", None)
    if not isinstance(member, Task):
        return Description(member.environment, member.address, member.kind, member.id, properties, None, [])
    top = workspace.scheduled_by(member)
    if top is not member:
        properties |= {key: value for key in _FROM_WORKFLOW if (value := getattr(top, key)) is not None}
        if top.schedule:
            properties["schedule"] = values.SCHEDULE.plain(top.schedule)
        if top.parameters:
            properties["parameters"] = values.PARAMETERS.plain(written_parameters(workspace, member))
    runs = [_run(workspace, member, run) for run in next_runs(workspace, member, at, count)]
    words = schedule_words(workspace, member)
    return Description(member.environment, member.address, member.kind, member.id, properties, words, runs)


def describe(estate: Estate, member: Object, at: datetime, count: int, origin: Origin) -> Description:
    workspace = estate.workspace_of(member)
    found = summarize(estate, member, at, count)
    if (code := getattr(member, "code", None)) is not None:
        found.properties["code"] = code
    places = ((name, origin(owner, path)) for name, owner, path in _written(workspace, member, found.properties))
    found.origins = {name: Place(place.file, place.line) if place else None for name, place in places}
    if isinstance(member, Task):
        found.upstream = list(_upstream(estate, workspace, member))
        found.downstream = list(_downstream(estate, workspace, member))
        found.nodes = [node.address for node in workspace.members.get(member.address, ())] or None
        found.takes_effect = takes_effect(workspace, member, at).words
    return found


def _run(workspace: Workspace, task: Task, run: NextRun) -> Run:
    found = parameter_values(workspace, task, run.time)
    unknown = [run.unknown, *(f"{name}: {reason}" for name, value in found.items() for reason in value.unknown)]
    texts = {name: value.text for name, value in found.items()}
    return Run(run.time.isoformat(), run.start.isoformat(), texts, list(filter(None, unknown)))


def _entries(properties: dict[str, Any]) -> Iterator[tuple[str, str | None, Any]]:
    for key, value in properties.items():
        if key in _SPLIT and isinstance(value, dict):
            yield from ((key, name, item) for name, item in value.items())
        else:
            yield key, None, value


def _written(workspace: Workspace, member: Object, properties: dict[str, Any]) -> Iterator[tuple[str, Object, KeyPath]]:
    owners = parameter_owners(workspace, member) if isinstance(member, Task) else {}
    for key, name, _ in _entries(properties):
        if name is None:
            yield key, workspace.top(member) if key in _FROM_WORKFLOW else member, (key,)
        else:
            yield f"{key}.{name}", owners[name] if key == "parameters" else member, (key, name)


def _relation(link: Dependency) -> str:
    return "previous cycle" if link.cycle != "same" else f"when {link.when}" if link.when else ""


def _both(*relations: str) -> str:
    return ", ".join(filter(None, relations))


def _upstream(estate: Estate, workspace: Workspace, task: Task) -> Iterator[Neighbour]:
    top = workspace.scheduled_by(task)
    for each in (task,) if top is task else (task, top):
        through = "" if each is task else "through its workflow"
        for link in each.depends_on:
            name = {"self": each.address, "children": "its children"}.get(link.cycle, link.name)
            outside = "outside the estate" if link.output and not link.target else ""
            yield Neighbour(name, _both(_relation(link), outside, through))
    if top.needs_root and (root := platform(workspace.platform).root_output(workspace.environment.project)):
        yield Neighbour(root, _both("the workspace's root", "" if top is task else "through its workflow"))
    yield from (Neighbour(sender.address, "by Kafka") for sender, receiver in estate.events if receiver is top)


def _downstream(estate: Estate, workspace: Workspace, task: Task) -> Iterator[Neighbour]:
    top = workspace.scheduled_by(task)
    for each in (task,) if top is task else (task, top):
        for child in estate.graph.dependants(each.ref):
            link = next(link for link in child.depends_on if link.target == each.ref)
            yield Neighbour(child.address, _both(_relation(link), "" if each is task else "through its workflow"))
    yield from (Neighbour(receiver.address, "by Kafka") for sender, receiver in estate.events if sender is task)


def in_full(found: Description) -> Iterator[str]:
    where = "" if found.environment == "default" else f" in {found.environment}"
    yield one_line(f"{found.address}: {found.kind}{where}, id {found.id}") + "\n"
    rows = []
    for key, name, value in _entries(found.properties):
        label = key if name is None else f"{key}.{name}"
        place = (found.origins or {}).get(label)
        lines = len(value.splitlines()) if key == "code" else 0
        text = f"{lines:,} line{'s' * (lines != 1)}" if key == "code" else _cell(value)
        rows.append((label, text, f"{place.file}:{place.line}" if place else "default"))
    yield from columns(rows, "  ")
    if found.schedule:
        held = {"PAUSE": "paused", "SKIP": "dry runs"}.get(found.properties.get("scheduling_type", ""))
        yield "\n" + one_line(f"Runs {found.schedule}") + (f"; {held}" if held else "") + "\n"
        yield from columns([_run_cells(run) for run in found.next_runs], "  ")
        yield f"  A change published at that moment takes effect {found.takes_effect}.\n" if found.next_runs else ""
    nodes = [Neighbour(address) for address in found.nodes or ()]
    for title, neighbours in (("Nodes", nodes), ("Waits for", found.upstream), ("Needed by", found.downstream)):
        if neighbours:
            yield f"\n{title}\n"
            yield from columns([(each.address, each.relation) for each in neighbours[:_MOST_NEIGHBOURS]], "  ")
            if len(neighbours) > _MOST_NEIGHBOURS:
                yield f"  and {len(neighbours) - _MOST_NEIGHBOURS:,} more, which --format json lists\n"


def _run_cells(run: Run) -> tuple[str, str]:
    details = [
        "" if run.start == run.time else f"starts {run.start[11:19]}",
        " ".join(f"{name}={value}" for name, value in run.parameters.items()),
        *(f"unknown: {each}" for each in run.unknown),
    ]
    return f"{datetime.fromisoformat(run.time):%a %Y-%m-%d %H:%M}", "; ".join(filter(None, details))


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return msgspec.json.encode(value).decode() if isinstance(value, dict) else values.text(value)


def as_table(estate: Estate, members: Sequence[Object], at: datetime) -> Iterator[str]:
    several = len({member.environment for member in members}) > 1
    rows: list[tuple[str, ...]] = [
        ("ENV", "ADDRESS", "TYPE", "SCHEDULING", "OWNER", "DATASOURCE", "NEXT RUN", "SCHEDULE")
    ]
    timing: dict[tuple[str, str, int | None], tuple[str, str]] = {}
    for member in members:
        when = ("", "")
        if isinstance(member, Task):
            key = (
                member.environment,
                member.parent or member.address,
                member.delay if isinstance(member, Node) else None,
            )
            if key not in timing:
                workspace = estate.workspace_of(member)
                runs = next_runs(workspace, member, at, 1)
                timing[key] = (f"{runs[0].time:%Y-%m-%d %H:%M}" if runs else "", schedule_words(workspace, member))
            when = timing[key]
        cells = (getattr(member, key, None) or "" for key in ("scheduling_type", "owner", "datasource"))
        rows.append((member.environment, member.address, getattr(member, "type", member.kind), *cells, *when))
    yield from columns(rows if several else [row[1:] for row in rows])
