"""Where each node sits on the job's canvas: left to right in the order of running, level with its upstreams."""

from collections.abc import Mapping, Sequence

COLUMN_WIDTH = 220
ROW_HEIGHT = 120


def lay_out(upstreams: Mapping[str, Sequence[str]]) -> dict[str, tuple[int, int]]:
    """The x and y of each node, upstreams first, given the nodes that each one waits for."""
    waiting = {name: len(names) for name, names in upstreams.items()}
    dependants: dict[str, list[str]] = {name: [] for name in upstreams}
    for name, names in upstreams.items():
        for upstream in names:
            dependants[upstream].append(name)
    places: dict[str, tuple[int, int]] = {}
    column = [(0, name) for name, count in waiting.items() if not count]
    x = 0
    while column:
        x += COLUMN_WIDTH
        y = 0
        following = []
        for wanted, name in sorted(column):
            y = max(y + ROW_HEIGHT, wanted)
            places[name] = (x, y)
            for dependant in dependants[name]:
                waiting[dependant] -= 1
                if not waiting[dependant]:
                    names = upstreams[dependant]
                    following.append((sum([places[each][1] for each in names]) // len(names), dependant))
        column = following
    # Only a loop leaves nodes over, and its error can be ignored.
    looped = [name for name in upstreams if name not in places] if len(places) < len(upstreams) else ()
    return places | {name: (x + COLUMN_WIDTH, row * ROW_HEIGHT) for row, name in enumerate(looped, 1)}
