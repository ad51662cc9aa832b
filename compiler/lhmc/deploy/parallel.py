"""Many reads at once. The remotes keep them under the rate limit."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")
READERS = 8


def each_at_once(function: Callable[[A], B], arguments: Iterable[A]) -> list[B]:
    """As `map`. The first failure cancels the calls that have not begun."""
    with ThreadPoolExecutor(READERS) as pool:
        return list(pool.map(function, arguments))
