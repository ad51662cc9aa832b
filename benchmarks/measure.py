"""Timing whole processes."""

import compileall
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

LHMC = str(Path(sys.executable).with_name("lhmc"))


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float


def prepare() -> str:
    """Compile lhmc's bytecode, as installing it does, and describe the machine."""
    compileall.compile_dir(Path(__file__).parents[1] / "compiler", quiet=1)
    return f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}, Python {platform.python_version()}"


def measure(
    command: Sequence[str | Path],
    folder: Path,
    *,
    runs: int = 3,
    env: dict[str, str] | None = None,
    before: Callable[[], object] = lambda: None,
) -> Cost:
    """The wall time and peak memory of the quickest run. A run that fails stops the benchmark."""
    costs = []
    for _ in range(runs):
        before()
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, env=os.environ | (env or {}), stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            costs.append(
                Cost(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
            )
            process.returncode = status
            if status:
                log.seek(0)
                raise SystemExit(f"{command} failed in {folder}:\n{log.read().decode()[-3000:]}")
    return min(costs)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
