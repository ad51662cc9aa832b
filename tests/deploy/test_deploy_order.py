"""Rings among workflows: the order always exists, and gives up only what it must."""

from graphlib import TopologicalSorter

from hypothesis import given
from hypothesis import strategies as st

from lhmc.deploy.order import break_rings

VERTEX = st.integers(0, 6)


def reaches(waits, start, goal, weakest):
    found = [start]
    for vertex in found:
        found += [each for each, strength in waits[vertex].items() if strength >= weakest and each not in found]
    return goal in found


@given(st.lists(st.tuples(VERTEX, VERTEX, st.integers(0, 3)), max_size=20))
def test_only_the_weakest_edge_of_a_ring_gives_way(edges):
    original = {vertex: {b: strength for a, b, strength in edges if a == vertex != b} for vertex in range(7)}
    waits = {vertex: dict(earlier) for vertex, earlier in original.items()}
    break_rings(waits)
    assert len(list(TopologicalSorter(waits).static_order())) == 7
    for later, earlier in original.items():
        for dropped in earlier.keys() - waits[later].keys():
            assert reaches(original, dropped, later, earlier[dropped])


def test_a_long_chain_needs_no_recursion():
    waits = {vertex: {(vertex + 1) % 20_000: 1} for vertex in range(20_000)}
    break_rings(waits)
    assert sum(map(len, waits.values())) == 19_999
