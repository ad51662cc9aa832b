"""A cold build beside dag-factory and dbt on the same graph: python -m benchmarks.peers FOLDER.

Each peer is installed into an environment of its own under FOLDER, and runs with telemetry off.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.estate import Flow, generate, sql, write
from benchmarks.measure import LHMC, Cost, header, measure, prepare, row

_QUIET = {
    "DO_NOT_TRACK": "1",
    "SCARF_NO_ANALYTICS": "true",
    "AIRFLOW__DAG_FACTORY__ENABLE_TELEMETRY": "False",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
}
_LOAD = """
import sys
from dagfactory import load_yaml_dags
dags = {}
load_yaml_dags(globals_dict=dags, dags_folder="dags")
assert sum(len(dag.tasks) for dag in dags.values()) == int(sys.argv[1])
"""


def installed(folder: Path, *requirements: str) -> Path:
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "--compile", *requirements], check=True)
        (folder / "installed").touch()
    return folder / "bin"


def dag_factory(tools: Path, root: Path, flows: list[Flow]) -> Cost:
    """It gets the edges inside each workflow and a one-line command for each node, and reads no scripts."""
    for flow in flows:
        text = f'{flow.name}:\n  schedule: "0 {flow.hour} * * *"\n'
        text += "  default_args: {owner: data, retries: 2, start_date: 2027-01-01}\n  tasks:\n"
        for node, upstreams in flow.nodes.items():
            text += f"    {node}:\n      operator: airflow.providers.standard.operators.bash.BashOperator\n"
            text += f"      bash_command: run {node}\n"
            text += f"      dependencies: [{', '.join(upstreams)}]\n" if upstreams else ""
        write(root, {f"dags/{flow.name}.yaml": text})
    count = sum(len(flow.nodes) for flow in flows)
    return measure([tools / "python", "-c", _LOAD, str(count)], root, env=_QUIET | {"AIRFLOW_HOME": str(root / "home")})


def dbt(tools: Path, root: Path, flows: list[Flow]) -> Cost:
    files = {
        "dbt_project.yml": "name: estate\nprofile: estate\nflags: {send_anonymous_usage_stats: false}\n",
        "profiles.yml": "estate: {target: dev, outputs: {dev: {type: duckdb, path: ':memory:'}}}\n",
    }
    for flow in flows:
        for node, upstreams in flow.nodes.items():
            query = sql(node, upstreams).partition("\n")[2].rstrip(";\n")
            for each in upstreams:
                query = query.replace(f"t_{each}", f"{{{{ ref('{each}') }}}}")
            files[f"models/{flow.name}/{node}.sql"] = query
    write(root, files)
    command = [tools / "dbt", "parse", "--no-partial-parse"]
    return measure(command, root, runs=2, env=_QUIET, before=lambda: shutil.rmtree(root / "target", ignore_errors=True))


def main(folder: Path) -> None:
    airflow = installed(folder / "dagfactory", "dag-factory==1.1.*")
    dbt_tools = installed(folder / "dbt", "dbt-core<1.12", "dbt-duckdb")
    print(prepare())
    header("Nodes", "lhmc build", "Memory", "dag-factory load", "Ratio", "Cold dbt parse", "Ratio")
    for nodes in (20, 10_000):
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch)
            flows = generate(root / "lhmc", nodes)
            own = measure(
                [LHMC, "build"],
                root / "lhmc",
                runs=5,
                before=lambda r=root: shutil.rmtree(r / "lhmc/dist", ignore_errors=True),
            )
            peers = dag_factory(airflow, root / "airflow", flows), dbt(dbt_tools, root / "dbt", flows)
            cells = [text for each in peers for text in (f"{each.seconds:.1f} s", f"{each.seconds / own.seconds:.1f}x")]
            row(f"{nodes:,}", f"{own.seconds:.2f} s", f"{own.megabytes:.0f} MB", *cells)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
