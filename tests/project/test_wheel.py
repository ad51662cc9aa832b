import os
import subprocess
import sys
import zipfile

from estates import PROJECT


def test_the_wheel_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    session = """
import lhmc, sys
from lhmc.cli.app import run
assert lhmc.__file__.startswith(sys.argv[1])
lines = ["init new", "-C new build", "simulate --env dev --date 2027-01-05 --format html"]
sys.exit(any(run(line.split()) for line in lines))
"""
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, "-c", session, tmp_path], cwd=tmp_path, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "new/dist/prod/example.zip").exists()
    assert (tmp_path / "new/schemas/lhmc.schema.json").read_bytes() == (
        PROJECT / "schemas/lhmc.schema.json"
    ).read_bytes()
