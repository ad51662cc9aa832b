"""Every offline command as a whole process: python -m benchmarks.commands sizes|shapes [NODES...]."""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from benchmarks.estate import SHAPES, Shape, generate
from benchmarks.measure import LHMC, Cost, header, measure, prepare, row

_WHO = {f"GIT_{role}_{key}": "bench@example.com" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
_HISTORY = 1000


def git(root: Path, *arguments: str, stdin: bytes = b"") -> None:
    subprocess.run(["git", "-c", "gc.auto=0", *arguments], cwd=root, env=os.environ | _WHO, input=stdin, check=True)


@contextmanager
def repository(nodes: int, shape: Shape) -> Iterator[Path]:
    """A packed repository with a long history."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "estate")
        generate(root, nodes, shape)
        (root / ".gitignore").write_text("dist/\n")
        git(root, "init", "-q", "-b", "main")
        commit = (
            "commit refs/heads/main\ncommitter b <b@example.com> {0} +0000\ndata 0\nM 644 inline log\ndata 10\n{0}\n"
        )
        git(
            root,
            "fast-import",
            "--quiet",
            stdin="".join(commit.format(1790000000 + each) for each in range(_HISTORY)).encode(),
        )
        git(root, "add", "-A")
        git(root, "commit", "-q", "-m", "estate")
        git(root, "repack", "-adq", "--window=0")
        yield root


class Session:
    def __init__(self, root: Path, shape: Shape, runs: int) -> None:
        self.root, self._runs = root, runs
        self.env = ["--env", shape.environments[-1]] if shape.environments else []
        self.workspace = root / "workspaces/ws0"
        self.flow = next(self.workspace.rglob("wf00000.yaml"))
        self.script = min(self.flow.parent.glob("*.sql*"))
        self.node = "ws0/wf00000" if shape.stand_alone else "ws0/wf00000/n000000"

    def time(
        self, *arguments: str | Path, before: Callable[[], object] = lambda: None, folder: Path | None = None
    ) -> Cost:
        return measure([LHMC, *arguments], folder or self.root, runs=self._runs, before=before)

    def restore(self) -> None:
        git(self.root, "reset", "-q", "--hard")
        git(self.root, "clean", "-qfd")

    def edit(self, path: Path, old: str, new: str) -> None:
        self.restore()
        path.write_text(path.read_text().replace(old, new, 1))

    def main_commands(self) -> Iterator[tuple[str, Cost]]:
        yield "build", self.time("build", before=lambda: shutil.rmtree(self.root / "dist", ignore_errors=True))
        self.edit(self.flow, "schedule: 00 00", "schedule: 00 30")
        yield "diff, one file", self.time("diff")
        self.edit(self.script, "amount > 0", "amount > 1")
        yield "diff, one script", self.time("diff")
        self.edit(self.workspace / "workspace.yaml", "retries: 2", "retries: 3")
        yield "diff, a default", self.time("diff")
        self.restore()
        yield "simulate", self.time("simulate", *self.env, "--date", "2027-01-05")
        yield "set, one node", self.time("set", "-s", self.node, "retries=4", before=self.restore)
        yield "set, all nodes", self.time("set", "--where", "kind=node", "retries=4", before=self.restore)
        self.restore()

    def other_commands(self) -> Iterator[tuple[str, Cost]]:
        for style in ("text", "json", "github", "gitlab", "sarif"):
            yield f"validate, {style}", self.time("validate", "--format", style)
        yield "validate --lineage", self.time("validate", "--lineage")
        self.edit(self.workspace / "workspace.yaml", "retries: 2", "retries: 3")
        for style in ("json", "markdown", "html"):
            yield f"diff, a default, {style}", self.time("diff", "--format", style)
        self.edit(self.flow, "schedule: 00 00", "schedule: 00 30")
        git(self.root, "commit", "-qam", "later")
        yield "diff, two commits", self.time("diff", "HEAD~...HEAD")
        for style in ("json", "html"):
            yield f"simulate, {style}", self.time("simulate", "--date", "2027-01-05", "--format", style)
        yield "show, one node", self.time("show", self.node)
        yield "show, all", self.time("show", "-s", "**")
        for style in ("mermaid", "dot"):
            yield f"graph, {style}", self.time("graph", "--format", style)
        yield "eval cron", self.time("eval", "cron", "00 00 02 * * ?")
        yield "mv", self.time("mv", self.node, self.node + "_new", before=self.restore)
        self.restore()
        yield from self._sheets()
        yield from self._imports()

    def _sheets(self) -> Iterator[tuple[str, Cost]]:
        for extension in ("xlsx", "csv"):
            sheet = self.root.parent / f"sheet.{extension}"
            remove = partial(sheet.unlink, missing_ok=True)
            yield f"sheet export, {extension}", self.time("sheet", "export", sheet, before=remove)
            edit_descriptions(sheet)
            yield f"sheet apply, {extension}", self.time("sheet", "apply", sheet, before=self.restore)
            if "Edited" not in self.flow.read_text():
                raise SystemExit(f"{sheet} changed nothing")
            self.restore()

    def _imports(self) -> Iterator[tuple[str, Cost]]:
        fresh = self.root.parent / "fresh"

        def empty() -> None:
            shutil.rmtree(fresh, ignore_errors=True)
            fresh.mkdir()

        command = ("import", self.root / "dist/default/ws0.zip", "--workspace", "ws0")
        yield "import", self.time(*command, folder=fresh, before=empty)
        yield "import, in place", self.time(*command, before=self.restore)
        yield "init", self.time("init", folder=fresh, before=empty)


def edit_descriptions(sheet: Path) -> None:
    """Retype the descriptions of the first ten workflows."""
    edit = partial(re.sub, rb"(?<=[>,])Workflow (wf0000)", rb"Edited \1")
    if sheet.suffix == ".csv":
        sheet.write_bytes(edit(sheet.read_bytes()))
        return
    with ZipFile(io.BytesIO(sheet.read_bytes())) as old, ZipFile(sheet, "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)))


def sizes(counts: list[int]) -> None:
    results = []
    for nodes in counts:
        with repository(nodes, SHAPES["usual"]) as root:
            session = Session(root, SHAPES["usual"], 3 if nodes <= 10_000 else 2)
            results.append(dict([*session.main_commands(), *session.other_commands()]))
    middle, last = results[len(results) // 2], results[-1]
    header("Command", *(f"{each:,} nodes" for each in counts), f"Builds at {counts[len(counts) // 2]:,}", "Growth")
    for name, cost in middle.items():
        cells = [f"{each[name].seconds:.2f} s, {each[name].megabytes:.0f} MB" for each in results]
        row(name, *cells, f"{cost.seconds / middle['build'].seconds:.2f}", f"{last[name].seconds / cost.seconds:.1f}x")


def shapes(nodes: int) -> None:
    for at, (name, shape) in enumerate(SHAPES.items()):
        count = max(1, nodes // 10) if shape.script_bytes else nodes
        with repository(count, shape) as root:
            costs = dict(Session(root, shape, 3).main_commands())
        build = costs.pop("build")
        if at == 0:
            header("Shape", "build", *costs)
        ratios = [f"{each.seconds / build.seconds:.2f}" for each in costs.values()]
        row(
            name if count == nodes else f"{name} ({count:,} nodes)",
            f"{build.seconds:.2f} s, {build.megabytes:.0f} MB",
            *ratios,
        )


if __name__ == "__main__":
    print(prepare())
    numbers = [int(each) for each in sys.argv[2:]]
    if sys.argv[1] == "sizes":
        sizes(numbers or [20, 10_000, 100_000])
    else:
        shapes(numbers[0] if numbers else 10_000)
