"""A task's effective parameters, their values for one run, and its code as it will run."""

from collections.abc import Mapping
from datetime import datetime

from lhmc.model.estate import Workspace
from lhmc.model.objects import Node, Task
from lhmc.platforms import platform
from lhmc.platforms.base import Run
from lhmc.simulation.timetable import zone_of
from lhmc.timing.value import Value
from lhmc.timing.zones import in_zone

_GIVEN_AT_START = Value("", ("a required parameter gets its value when the run is started",), complete=False)


def parameter_owners(workspace: Workspace, task: Task) -> dict[str, Task]:
    """For each parameter that the task sees, the task whose value wins: itself, or its workflow."""
    top = workspace.scheduled_by(task)
    own = dict.fromkeys(task.parameters, task)
    if top is task or task.positional or not top.parameters:
        return own
    shared = dict.fromkeys(top.parameters, top)
    kind = top.schedule.kind if top.schedule else "manual"
    owners = own | shared if kind in platform(workspace.platform).scheduler.workflow_wins else shared | own
    return dict(sorted(owners.items()))


def written_parameters(workspace: Workspace, task: Task) -> dict[str, str | None]:
    return {name: owner.parameters[name] for name, owner in parameter_owners(workspace, task).items()}


def parameter_values(workspace: Workspace, task: Task, at: datetime, message: str | None = None) -> dict[str, Value]:
    """For a run scheduled at `at`, which is read in the schedule's zone if it is naive."""
    top = workspace.scheduled_by(task)
    evaluate = platform(workspace.platform).value
    run = Run(in_zone(at, zone_of(workspace, top)), top.name, {}, message)
    shared = {name: _GIVEN_AT_START if text is None else evaluate(text, run) for name, text in top.parameters.items()}
    if top is task:
        return shared
    run = Run(run.at, top.name, _known(shared), message)
    return {
        name: shared[name] if owner is top else evaluate(task.parameters[name] or "", run)
        for name, owner in parameter_owners(workspace, task).items()
    }


def value_in(workspace: Workspace, task: Task, text: str, at: datetime, message: str | None = None) -> Value:
    """A condition or a message of the task, for one run."""
    run = _run(workspace, task, parameter_values(workspace, task, at, message), at, message)
    return platform(workspace.platform).value(text, run)


def code_as_run(workspace: Workspace, node: Node, at: datetime, message: str | None = None) -> Value:
    values = parameter_values(workspace, node, at, message)
    run = _run(workspace, node, values, at, message)
    code = platform(workspace.platform).code(node, workspace.node_type(node.type), run)
    doubts = (f"{name}: {reason}" for name, value in values.items() if value.complete for reason in value.unknown)
    return Value(code.text, (*code.unknown, *doubts), code.complete)


def _run(workspace: Workspace, task: Task, values: Mapping[str, Value], at: datetime, message: str | None) -> Run:
    top = workspace.scheduled_by(task)
    return Run(in_zone(at, zone_of(workspace, top)), top.name, _known(values), message)


def _known(values: Mapping[str, Value]) -> dict[str, str | None]:
    return {name: value.known for name, value in values.items()}
