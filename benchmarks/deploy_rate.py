"""How much of the rate limit a first deploy uses: python -m benchmarks.deploy_rate [WORKFLOWS].

The real command, as a process, deploys to the tests' fake DataWorks, which refuses calls above its limit.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.estate import SHAPES, generate
from tests.fakes.dataworks import FakeDataWorks

LATENCY, LIMIT, TARGET = 0.1, 20, 0.8


def commit(root: Path) -> None:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost", "-c", "commit.gpgsign=false")
    for arguments in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "estate")):
        subprocess.run(["git", *identity, *arguments], cwd=root, check=True)


def deploy(root: Path, fake: FakeDataWorks) -> float:
    """Returns the seconds that the whole process took."""
    fake.calls.clear()
    others = {name: value for name, value in os.environ.items() if not name.startswith("ALIBABA_CLOUD_")}
    command = [Path(sys.executable).with_name("lhmc"), "deploy", "--yes"]
    began = time.monotonic()
    done = subprocess.run(command, cwd=root, env=others | fake.variables, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout[-2000:] + done.stderr[-2000:])
    return time.monotonic() - began


def main(workflows: int) -> int:
    with tempfile.TemporaryDirectory() as folder, FakeDataWorks(latency=LATENCY, rate_limit=LIMIT) as fake:
        root, project = Path(folder), fake.add_project(1, "ws0")
        generate(root, workflows * SHAPES["usual"].per_workflow)
        with (root / "workspaces/ws0/workspace.yaml").open("a") as file:
            file.write(
                f"environments:\n  prod: {{project: ws0, project_id: 1, endpoint: '{fake.url}', rate: {LIMIT}}}\n"
            )
        commit(root)
        seconds = deploy(root, fake)
        accepted = sum(not call.code for call in fake.calls)
        share = accepted / seconds / LIMIT
        print(f"first deploy: {len(project.running_names())} workflows published in {seconds:.1f} s")
        print(f"  {accepted} calls, and {len(fake.calls) - accepted} refused")
        print(f"  {share:.0%} of {LIMIT} calls a second over the whole process (target {TARGET:.0%})")

        for label, text in (("no change", ""), ("one change", "-- changed\n")):
            if text:
                with min(root.glob("workspaces/**/*.sql")).open("a") as file:
                    file.write(text)
                commit(root)
            seconds = deploy(root, fake)
            print(f"{label}: {len(fake.calls)} calls, {len(fake.writes)} of them writes, in {seconds:.1f} s")
    return int(share < TARGET)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
