"""The command as a process."""

import os
import signal
import subprocess
import sys

from lhmc import __version__

LHMC = [sys.executable, "-m", "lhmc"]


def test_version_and_completion():
    assert subprocess.check_output([*LHMC, "--version"], text=True) == f"lhmc {__version__}\n"
    env = os.environ | {"_LHMC_COMPLETE": "complete_bash", "COMP_WORDS": "lhmc build --allow", "COMP_CWORD": "2"}
    assert subprocess.check_output(LHMC, env=env, text=True).split() == ["--allow-partial"]


def test_a_small_build_loads_no_library_that_it_does_not_need(lhmc):
    lhmc("init", status=0)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *LHMC[1:], "build"],
        cwd=lhmc.root,
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "jsonschema_rs" in loaded
    assert loaded.isdisjoint({"jsonschema", "jinja2", "git", "croniter", "sqlglot", "rich", "pydantic", "rapidfuzz"})


def test_chinese_text_survives_an_ascii_locale(lhmc):
    lhmc.write({"workspaces/销售/workspace.yaml": "format: 1\n键: 1\n"})
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*LHMC, "validate"], cwd=lhmc.root, env=env, capture_output=True, check=False)
    assert done.stdout.decode().startswith('workspaces/销售/workspace.yaml:2:1: error[unknown-key] unknown key "键"')


def test_a_closed_pipe_and_ctrl_c_print_no_traceback(lhmc):
    command = [*LHMC, "simulate", "--env", "prod", "--date", "2027-01-05", "--days", "60", "--format", "json"]
    lhmc.copy_example()
    for stop in (lambda process: process.stdout.close(), lambda process: process.send_signal(signal.SIGINT)):
        # A child inherits an ignored SIGINT, as in a background job, but not a handler.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        with subprocess.Popen(command, cwd=lhmc.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            signal.signal(signal.SIGINT, before)
            process.stdout.read(1)
            stop(process)
            assert process.stderr.read().strip() == b""
            assert process.wait() != 0
