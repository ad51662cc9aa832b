"""Who waits for whom, across workflows and workspaces.

A workflow or loop is two vertices. Its start comes before its nodes and its end after them, so what depends on it
waits for all of them, and they wait for all that it depends on. No walk recurses: a chain may be 100,000 long.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from lhmc.model.objects import Ref, Task

Edges = list[list[int]]
_GROUPS_AT_ONCE = 4096


class Graph:
    def __init__(self, tasks: Sequence[Task], events: Sequence[tuple[Task, Task]] = ()) -> None:
        self._tasks = list(tasks)
        self._count = len(tasks)
        self._events = events
        self._start = {(task.environment, task.address): vertex for vertex, task in enumerate(tasks)}
        self._end = list(range(len(tasks)))
        for task in tasks:
            if task.parent is not None and self._end[start := self._start[task.environment, task.parent]] == start:
                self._end[start] = len(self._tasks)
                self._tasks.append(tasks[start])

    def downstream(self, refs: Iterable[Ref], *, same_cycle_only: bool = False) -> Iterator[Task]:
        """All that waits for any of `refs`, nearest first, each once. Lazy: taking the first few costs little.

        One of `refs` is listed only if it waits for another of them. Previous-cycle edges and events count, unless
        `same_cycle_only`.
        """
        edges = self._same_cycle if same_cycle_only else self._forward
        sources = [self._start[ref] for ref in refs if ref in self._start]
        return (self._tasks[vertex] for vertex in _reach(edges, sources) if vertex < self._count)

    def upstream(self, refs: Iterable[Ref], *, same_cycle_only: bool = False) -> Iterator[Task]:
        """All that any of `refs` waits for, nearest first."""
        edges = self._same_cycle_backward if same_cycle_only else self._backward
        sources = [self._end[self._start[ref]] for ref in refs if ref in self._start]
        ends = (vertex for vertex in _reach(edges, sources) if vertex >= self._count or self._end[vertex] == vertex)
        return (self._tasks[vertex] for vertex in ends)

    def dependants(self, ref: Ref) -> list[Task]:
        """The tasks whose `depends_on` names this one, in any cycle."""
        return self._dependants.get(ref, [])

    def waits_for(self, questions: Sequence[tuple[Ref, frozenset[Ref]]]) -> list[bool]:
        """For each task and group, whether it waits for any of the group in the same cycle or through an event.

        A walk for each would be quadratic on a chain, so each group is one bit, and the bits flow down together.
        """
        edges = self._with(self._event_edges())
        in_order, in_loops = _sorted(edges)
        groups = list(dict.fromkeys(group for _, group in questions))
        answers = [False] * len(questions)
        for first in range(0, len(groups), _GROUPS_AT_ONCE):
            bits = {group: 1 << bit for bit, group in enumerate(groups[first : first + _GROUPS_AT_ONCE])}
            reached = [0] * len(edges)
            for group, bit in bits.items():
                for ref in group:
                    reached[self._end[self._start[ref]]] |= bit
            for vertex in (*in_order, *in_loops):
                if mask := reached[vertex]:
                    for target in edges[vertex]:
                        reached[target] |= mask
            for at, (ref, group) in enumerate(questions):
                answers[at] |= bool(reached[self._start[ref]] & bits.get(group, 0))
        return answers

    def loops(self, *, with_events: bool = False) -> list[list[Task]]:
        """One shortest loop of each knot of same-cycle edges, upstream first, without repeating the first task."""
        edges = self._with(self._event_edges()) if with_events else self._same_cycle
        loops = [[self._tasks[vertex] for vertex in _shortest_loop(edges, knot)] for knot in _knots(edges)]
        return [[task for at, task in enumerate(loop) if at == 0 or task is not loop[at - 1]] for loop in loops]

    @cached_property
    def _same_cycle(self) -> Edges:
        start, end = self._start, self._end
        edges: Edges = [[] for _ in self._tasks]
        for vertex, task in enumerate(self._tasks[: self._count]):
            if task.parent is not None:
                container = start[task.environment, task.parent]
                edges[container].append(vertex)
                edges[end[vertex]].append(end[container])
            for dependency in task.depends_on:
                if dependency.cycle == "same" and dependency.target in start:
                    edges[end[start[dependency.target]]].append(vertex)
        return edges

    @cached_property
    def _forward(self) -> Edges:
        return self._with([*self._previous_cycle_edges(), *self._event_edges()])

    @cached_property
    def _backward(self) -> Edges:
        return _reverse(self._forward)

    @cached_property
    def _same_cycle_backward(self) -> Edges:
        return _reverse(self._same_cycle)

    @cached_property
    def _dependants(self) -> dict[Ref, list[Task]]:
        dependants: dict[Ref, list[Task]] = {}
        for task in self._tasks[: self._count]:
            for target in dict.fromkeys(each.target for each in task.depends_on if each.target):
                dependants.setdefault(target, []).append(task)
        return dependants

    def _previous_cycle_edges(self) -> Iterator[tuple[int, int]]:
        for vertex, task in enumerate(self._tasks[: self._count]):
            for dependency in task.depends_on:
                if dependency.cycle == "previous" and dependency.target in self._start:
                    yield self._end[self._start[dependency.target]], vertex
                elif dependency.cycle == "children":
                    yield from ((self._end[self._start[child.ref]], vertex) for child in self.dependants(task.ref))

    def _event_edges(self) -> list[tuple[int, int]]:
        return [(self._start[sender.ref], self._start[receiver.ref]) for sender, receiver in self._events]

    def _with(self, more: list[tuple[int, int]]) -> Edges:
        if not more:
            return self._same_cycle
        edges = [list(targets) for targets in self._same_cycle]
        for source, target in more:
            edges[source].append(target)
        return edges


def _reach(edges: Edges, sources: list[int]) -> Iterator[int]:
    # A lone source is never its own result, though a previous-cycle edge may lead back to it.
    seen = set(sources) if len(sources) == 1 else set()
    queue = deque(sources)
    while queue:
        for target in edges[queue.popleft()]:
            if target not in seen:
                seen.add(target)
                queue.append(target)
                yield target


def _reverse(edges: Edges) -> Edges:
    backward: Edges = [[] for _ in edges]
    for source, targets in enumerate(edges):
        for target in targets:
            backward[target].append(source)
    return backward


def _sorted(edges: Edges) -> tuple[list[int], list[int]]:
    """The vertices upstream first, and apart from them those in or after a loop."""
    waiting = [0] * len(edges)
    for targets in edges:
        for target in targets:
            waiting[target] += 1
    ready = [vertex for vertex, count in enumerate(waiting) if not count]
    for vertex in ready:
        for target in edges[vertex]:
            waiting[target] -= 1
            if not waiting[target]:
                ready.append(target)
    return ready, [vertex for vertex, count in enumerate(waiting) if count]


def _knots(edges: Edges) -> list[set[int]]:
    """The strongly connected components that hold a loop, by Kosaraju's method."""
    finished: list[int] = []
    unplaced: set[int] = set()
    for root in _sorted(edges)[1]:
        stack = [] if root in unplaced else [(root, iter(edges[root]))]
        unplaced.add(root)
        while stack:
            target = next((each for each in stack[-1][1] if each not in unplaced), None)
            if target is None:
                finished.append(stack.pop()[0])
            else:
                unplaced.add(target)
                stack.append((target, iter(edges[target])))
    backward = _reverse(edges) if finished else []
    knots = []
    for root in reversed(finished):
        if root in unplaced:
            unplaced.remove(root)
            knot = [root]
            for vertex in knot:
                found = unplaced.intersection(backward[vertex])
                unplaced -= found
                knot.extend(found)
            if len(knot) > 1 or root in edges[root]:
                knots.append(set(knot))
    return sorted(knots, key=min)


def _shortest_loop(edges: Edges, knot: set[int]) -> list[int]:
    first = min(knot)
    came_from: dict[int, int] = {}
    queue = deque([first])
    while first not in came_from:
        vertex = queue.popleft()
        for target in edges[vertex]:
            if target in knot and target not in came_from:
                came_from[target] = vertex
                queue.append(target)
    path = [came_from[first]]
    while path[-1] != first:
        path.append(came_from[path[-1]])
    return path[::-1]
