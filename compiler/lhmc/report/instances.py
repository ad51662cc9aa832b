"""A simulation as text and as JSON. Both are made piece by piece, since a day may have a million instances."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter

from lhmc.model.objects import Node
from lhmc.report.columns import columns
from lhmc.report.escape import json_text
from lhmc.simulation.engine import Simulation
from lhmc.simulation.instance import STATES
from lhmc.simulation.records import Record, Recorder, Wait

_PIECE = 2000
_MOST_WAITS_NAMED = 5


def as_json(simulation: Simulation) -> Iterator[str]:
    recorder = Recorder(simulation.rows)
    yield '{\n  "format": 1'
    for key, nodes in (("instances", True), ("workflows", False)):
        rows = (row for row in simulation.rows if isinstance(row.task, Node) == nodes)
        records = (record for row in rows for record in recorder.records(row))
        yield f',\n  "{key}": ['
        separator = ""
        while piece := list(islice(records, _PIECE)):
            yield separator + json_text(piece)[1:-3].replace("\n", "\n  ")
            separator = ","
        yield "\n  ]" if separator else "]"
    yield "\n}\n"


def as_text(simulation: Simulation) -> Iterator[str]:
    recorder = Recorder(simulation.rows)
    listed = []
    for row in simulation.rows:
        if isinstance(row.task, Node):
            top = row.workspace.top(row.task).address
            for each, record in zip(row.instances, recorder.records(row), strict=True):
                heading = (record.environment, record.time[:10], record.business_date)
                listed.append((heading, (each.slot.stamp, each.message is not None, top, each.depth), record))
    listed.sort(key=itemgetter(0, 1))
    for (environment, day, business_date), group in groupby(listed, itemgetter(0)):
        records = [record for *_, record in group]
        zoned = len({record.time[19:] for record in records}) > 1
        yield f"{day}, business date {business_date}{'' if environment == 'default' else f', in {environment}'}\n"
        head = ("TIME", "STATE", "STARTS", "NODE", "")
        yield from columns([head, *(_cells(record, zoned) for record in records)], indent="  ")
        yield "\n"
    yield f"{totals(Counter(record.state for *_, record in listed))}\n"


def _cells(record: Record, zoned: bool) -> tuple[str, ...]:
    details = [
        " ".join(f"{name}={value}" for name, value in record.parameters.items()),
        record.waits_for and f"waits for {waits_in_words(record)}",
        record.message is not None and f'message "{record.message}"',
        record.reason,
        *(f"unknown: {each}" for each in record.unknown),
    ]
    starts = clock(record.earliest_start, record.time) if record.earliest_start else "never"
    time = record.time[11:16] + (record.time[19:] if zoned else "")
    return time, record.state, starts, record.address, "; ".join(each for each in details if each)


def clock(time: str, beside: str) -> str:
    """The time of day, with its date or offset where they differ from another's."""
    text = time[11:19].removesuffix(":00") + ("" if time[19:] == beside[19:] else time[19:])
    return text if time[:10] == beside[:10] else f"{time[5:10]} {text}"


def waits_in_words(record: Record) -> str:
    groups = [list(waits) for _, waits in groupby(record.waits_for, lambda wait: (wait.address, wait.cycle))]
    named = [_upstream(waits, record) for waits in groups[:_MOST_WAITS_NAMED]]
    return ", ".join(named) + (f" and {len(groups) - len(named):,} more" if len(groups) > len(named) else "")


def _upstream(waits: Sequence[Wait], record: Record) -> str:
    first, last = waits[0], waits[-1]
    if first.time is None or last.time is None:
        return f"{first.address} (outside the estate)"
    name = first.address.removeprefix(record.address.rpartition("/")[0] + "/" if record.address.count("/") > 1 else "")
    if first.cycle == "event":
        return f"a message from {name}"
    if len(waits) > 1:
        return f"{name} ({len(waits)} runs, {clock(first.time, record.time)} to {clock(last.time, record.time)})"
    return name if first.time == record.time else f"{name} at {clock(first.time, record.time)}"


def totals(states: Counter[str]) -> str:
    total = states.total()
    counts: Iterable[str] = (f"{states[state]:,} {state}" for state in STATES if states[state])
    return f"{total:,} instance{'s' * (total != 1)}: {', '.join(counts)}" if total else "No instances."
