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


class Simulation(Struct, frozen=True):
    days: Sequence[date]
    rows: Sequence[Row]
    """Each wanted task's instances, day by day and then message by message."""

    @property
    def instances(self) -> list[Instance]:
        """Of nodes. A workflow's own are in `rows`."""
        return [instance for row in self.rows if isinstance(row.task, Node) for instance in row.instances]


def simulate(estate: Estate, tasks: Iterable[Task], first_day: date, days: int = 1) -> Simulation:
    """Days are those of each schedule's own zone. The estate is taken to have been as it is now on the day before."""
    wanted = {task.ref: task for task in tasks}
    refuse_past(MAX_INSTANCES, days * len(wanted), "instances")
    dates = [first_day + timedelta(days=ahead) for ahead in range(days)]
    network = Network(estate, first_day)
    receivers = _receivers(estate, wanted)

    def run(chosen: Iterable[Task], occasions: Sequence[Occasion]) -> list[Row]:
        rows = [network.row(task, occasion) for task in chosen for occasion in occasions]
        network.link()
        ends = (end for row in rows for end in row.ends)
        settle(ends, lambda task: estate.workspace_of(task).conditions == "all")
        return rows

    senders = (task for ref in receivers if isinstance(task := estate.objects[ref], Task) and ref not in wanted)
    rows = run([*wanted.values(), *senders], dates)
    sending = deque(row for row in rows if row.task.ref in receivers)
    while sending:
        row = sending.popleft()
        for workflow, trigger in _triggers(estate, row, receivers[row.task.ref]):
            started = run([workflow, *estate.workspace_of(workflow).inside(workflow.address)], [trigger])
            sending += (each for each in started if each.task.ref in receivers)
            rows += started
    return Simulation(dates, [row for row in rows if row.instances and row.task.ref in wanted])


def _receivers(estate: Estate, wanted: dict[Ref, Task]) -> dict[Ref, list[Workflow]]:
    """By sender, the event workflows that lead to a wanted task."""
    receivers: dict[Ref, list[Workflow]] = {}
    if estate.events:
        needed = {*wanted, *(task.ref for task in estate.graph.upstream(wanted))}
        tops = {estate.workspace_of(task := estate.objects[ref]).top(task).ref for ref in needed}
        for sender, workflow in estate.events:
            if workflow.ref in tops:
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
    """The event workflows on the way to this instance."""
    current: Instance | None = instance
    while current:
        if current.sender:
            yield current.task.ref
        current = current.container or current.sender


def _valid(workflow: Workflow, time: datetime) -> bool:
    local, schedule = f"{time:%Y-%m-%d %H:%M:%S}", workflow.schedule
    return schedule is None or (schedule.start or local) <= local <= (schedule.end or local)
