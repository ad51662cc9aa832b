import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest
from hypothesis import settings

from estates import PROJECT, write_files
from lhmc.cli.app import run

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--refresh", action="store_true", help="rewrite expected outputs and generated docs")


@pytest.fixture(scope="session", autouse=True)
def _sealed(tmp_path_factory):
    """No test sees the machine's keys, proxies, git settings or home folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().endswith("_PROXY") or name.startswith(
                ("ALIBABA_CLOUD_", "HUAWEICLOUD_", "GIT_", "GITHUB_")
            ):
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("ALIBABA_CLOUD_ECS_METADATA_DISABLED", "true")
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        yield


@pytest.fixture(scope="session")
def shared():
    """Reference files from outside the project."""
    folder = PROJECT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stderr + self.stdout

    def json(self):
        return json.loads(self.stdout)


class Lhmc:
    """A folder, and the command run in it. `lhmc("build", status=0)` also asserts the exit status."""

    def __init__(self, root):
        self.root = root

    def __call__(self, *arguments, status=None):
        stdout, stderr, stdin = io.StringIO(), io.StringIO(), sys.stdin
        sys.stdin = io.StringIO()
        try:
            with chdir(self.root), redirect_stdout(stdout), redirect_stderr(stderr):
                result = Result(run([str(each) for each in arguments]), stdout.getvalue(), stderr.getvalue())
        finally:
            sys.stdin = stdin
        assert status in (None, result.status), f"exit status {result.status}\n{result.output}"
        return result

    def write(self, files):
        write_files(self.root, files)
        return self

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def copy_example(self):
        shutil.copytree(PROJECT / "workspaces", self.root / "workspaces")
        return self

    def git(self, *arguments, when="2027-01-04T10:00:00+08:00"):
        who = {"NAME": "Test", "EMAIL": "test@example.com", "DATE": when}
        env = os.environ | {
            f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()
        }
        done = subprocess.run(["git", *arguments], cwd=self.root, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files=None, message="change"):
        """Write the files and commit everything, on `main` of a new repository if there is none. Returns the hash."""
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def lhmc(tmp_path):
    (tmp_path / "estate").mkdir()
    return Lhmc(tmp_path / "estate")


@pytest.fixture
def expect(request):
    """Asserts that a file holds this text, or with --refresh makes it so."""

    def check(path, text):
        if request.config.getoption("--refresh"):
            write_files(path.parent, {path.name: text.encode()})
        assert text == path.read_text(encoding="utf-8"), f"{path} is stale: run `make docs`, and read the change"

    return check
