"""The instances of some days: the scheduled ones first, then those that their messages start."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta

from msgspec import Struct

from lhmc.model.estate import Estate
from lhmc.model.objects import Node, Ref, Task, Workflow
from lhmc.simulation.instance import Instance
from lhmc.simulation.network import MAX_INSTANCES, Network, Occasion, Row, Trigger, refuse_past
from lhmc.simulation.states import settle
from lhmc.simulation.timetable import Slot, zone_of
from lhmc.simulation.values import value_in
from lhmc.timing.zones import in_zone

Receivers = dict[Ref, list[Workflow]]


class Simulation(Struct, frozen=True):
    days: Sequence[date]
    rows: Sequence[Row]
    """Each wanted task's instances, day by day and then message by message."""

    @property
    def instances(self) -> list[Instance]:
        """Of nodes. A workflow's own are in `rows`."""
        return [instance for row in self.rows if isinstance(row.task, Node) for instance in row.instances]


class Start(Struct, frozen=True):
    """A top-level task that is supposed to be started, by hand or by a message from outside the estate."""

    task: Task
    at: datetime
    message: str | None = None


def simulate(
    estate: Estate, tasks: Iterable[Task], first_day: date, days: int = 1, starts: Sequence[Start] = ()
) -> Simulation:
    """Days are those of each schedule's own zone. The estate is taken to have been as it is now on the day before."""
    wanted = {task.ref: task for task in tasks}
    refuse_past(MAX_INSTANCES, days * len(wanted), "instances")
    dates = [first_day + timedelta(days=ahead) for ahead in range(days)]
    network = Network(estate, first_day)
    receivers = _receivers(estate, wanted)
    senders = (sender for sender, _ in estate.events if sender.ref in receivers and sender.ref not in wanted)
    rows = _run(estate, network, [*wanted.values(), *{each.ref: each for each in senders}.values()], dates)
    for start in starts:
        rows += _run_whole(
            estate, network, start.task, Trigger(None, _slot(estate, start.task, start.at), start.message)
        )
    rows += _follow_messages(estate, network, rows, receivers)
    return Simulation(dates, [row for row in rows if row.instances and row.task.ref in wanted])


def follow_message(estate: Estate, sender: Node, at: datetime) -> list[Instance]:
    """The nodes of every workflow that would start if the sender ran then, whatever its schedule and state."""
    slot = _slot(estate, sender, at)
    sent = [Instance(sender, slot, earliest=slot.stamp)]
    row = Row(sender, estate.workspace_of(sender), slot.time.date(), None, sent, sent)
    rows = _follow_messages(estate, Network(estate, slot.time.date()), [row], _receivers(estate))
    return Simulation((), rows).instances


def _slot(estate: Estate, task: Task, at: datetime) -> Slot:
    time = in_zone(at, zone_of(estate.workspace_of(task), task))
    return Slot(time, int(time.timestamp()))


def _run(estate: Estate, network: Network, tasks: Iterable[Task], occasions: Sequence[Occasion]) -> list[Row]:
    rows = [network.row(task, occasion) for task in tasks for occasion in occasions]
    network.link()
    settle((end for row in rows for end in row.ends), lambda task: estate.workspace_of(task).conditions == "all")
    return rows


def _run_whole(estate: Estate, network: Network, top: Task, trigger: Trigger) -> list[Row]:
    return _run(estate, network, [top, *estate.workspace_of(top).inside(top.address)], [trigger])


def _follow_messages(estate: Estate, network: Network, rows: list[Row], receivers: Receivers) -> list[Row]:
    sending = deque(row for row in rows if row.task.ref in receivers) if receivers else deque()
    started: list[Row] = []
    while sending:
        row = sending.popleft()
        for workflow, trigger in _triggers(estate, row, receivers[row.task.ref]):
            more = _run_whole(estate, network, workflow, trigger)
            sending += (each for each in more if each.task.ref in receivers)
            started += more
    return started


def _receivers(estate: Estate, wanted: dict[Ref, Task] | None = None) -> Receivers:
    """By sender, the event workflows that it starts: all of them, or those that lead to a wanted task."""
    events = estate.events
    if events and wanted is not None:
        needed = [*wanted.values(), *estate.graph.upstream(wanted)]
        tops = {estate.workspace_of(task).top(task).ref for task in needed}
        events = [(sender, workflow) for sender, workflow in events if workflow.ref in tops]
    receivers: Receivers = {}
    for sender, workflow in events:
        receivers.setdefault(sender.ref, []).append(workflow)
    return receivers


def _triggers(estate: Estate, row: Row, workflows: list[Workflow]) -> Iterator[tuple[Workflow, Trigger]]:
    node = row.task
    assert isinstance(node, Node)
    for sender in row.instances:
        if sender.state != "runs":
            continue
        text = node.kafka.text if node.kafka else None
        message = value_in(row.workspace, node, text or "", sender.time, sender.message)
        earlier = set(_started_before(sender))
        for workflow in workflows:
            if workflow.ref in earlier:
                sender.note(f"its message starts {workflow.address} again; lhmc follows a loop of events once")
                continue
            time = datetime.fromtimestamp(sender.earliest, zone_of(estate.workspace_of(workflow), workflow))
            if _valid(workflow, time):
                yield workflow, Trigger(sender, Slot(time, sender.earliest), message.known)


def _started_before(instance: Instance) -> Iterator[Ref]:
    """The workflows on the way to this instance."""
    current: Instance | None = instance
    while current:
        if current.container is None:
            yield current.task.ref
        current = current.container or current.sender


def _valid(workflow: Workflow, time: datetime) -> bool:
    local, schedule = f"{time:%Y-%m-%d %H:%M:%S}", workflow.schedule
    return schedule is None or (schedule.start or local) <= local <= (schedule.end or local)
