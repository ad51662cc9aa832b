"""A clock on which sleeping takes no time."""

import threading


class FakeClock:
    def __init__(self):
        self.time = 0.0
        self.sleeps = []
        self._lock = threading.Lock()

    def now(self):
        return self.time

    def sleep(self, seconds):
        with self._lock:
            self.sleeps.append(seconds)
            self.time += seconds
