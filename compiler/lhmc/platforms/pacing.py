"""When to call a platform: under its rate limit, more slowly after a refusal, and never for ever."""

import threading
import time
from collections.abc import Callable, Iterator

from msgspec import Struct

# Calls reach the server less evenly than they leave, so sending at exactly the limit is throttled now and then.
HEADROOM = 1.05
MAX_SLOWDOWN = 16.0
RECOVERY = 0.98
"""Each call takes back this much of a slowdown, so a brief crowd on the account does not slow the whole deploy."""


class Clock(Struct, frozen=True):
    """Seconds on a clock that never goes back, and the way to let them pass."""

    now: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep


class Pacer:
    """Spaces calls evenly, from any number of threads. Clients that share a quota share one."""

    def __init__(self, calls_per_second: float, clock: Clock) -> None:
        self._interval = HEADROOM / calls_per_second
        self._clock = clock
        self._lock = threading.Lock()
        self._slowdown = 1.0
        self._slowed_at = self._next_turn = float("-inf")

    def wait(self) -> None:
        """Return when it is the caller's turn."""
        with self._lock:
            now = self._clock.now()
            turn = max(now, self._next_turn)
            self._next_turn = turn + self._interval * self._slowdown
            self._slowdown = max(1.0, self._slowdown * RECOVERY)
        if turn > now:
            self._clock.sleep(turn - now)

    def throttled(self) -> None:
        """Halve the rate. Calls in flight are refused together, so those of one second count once."""
        with self._lock:
            now = self._clock.now()
            if now - self._slowed_at >= 1:
                self._slowed_at = now
                self._slowdown = min(MAX_SLOWDOWN, self._slowdown * 2)


class Backoff(Struct, frozen=True):
    """Pauses that grow from `first` to `longest` seconds, for `limit` seconds in all."""

    first: float
    longest: float
    limit: float
    factor: float = 2.0

    def attempts(self, clock: Clock) -> Iterator[int]:
        """Yield 0 at once, then 1, 2, … each after a pause. It ends when the time is up: the caller reports that."""
        deadline = clock.now() + self.limit
        pause = self.first
        attempt = 0
        yield attempt
        while (left := deadline - clock.now()) > 0:
            clock.sleep(min(pause, left))
            attempt += 1
            yield attempt
            if pause >= left:
                return
            pause = min(self.longest, pause * self.factor)
