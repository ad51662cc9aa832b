"""The rules over the model: one small function each. A platform adds its own."""

from collections.abc import Iterator

from lhmc.checks import conflicts, graph, properties, secrets, timing
from lhmc.model.estate import Estate
from lhmc.model.problem import Problem
from lhmc.platforms import platform

_SHARED = (*properties.CHECKS, *graph.CHECKS, *secrets.CHECKS, *conflicts.CHECKS, *timing.CHECKS)


def problems(estate: Estate) -> Iterator[Problem]:
    yield from graph.duplicate_outputs(estate)
    yield from graph.loops(estate)
    for workspace in estate.workspaces:
        for check in (*platform(workspace.platform).checks(), *_SHARED):
            yield from check(workspace, estate)
