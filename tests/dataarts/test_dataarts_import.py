import io
import json
import zipfile

import pytest
from dataarts_estates import IS_TYPE_A, nodes_of, properties_of
from dataarts_exports import CONSOLE_JOB, SCRIPT, kafka_job


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, document in members.items():
            archive.writestr(name, json.dumps(document))
    return buffer.getvalue()


def rebuilt(lhmc, source):
    (lhmc.root / "workspaces").mkdir()
    lhmc("import", source, "--workspace", "w", status=0)
    result = lhmc("build", status=0)
    with zipfile.ZipFile(lhmc.root / "dist/default/w.zip") as package:
        return {name: json.loads(package.read(name)) for name in package.namelist()}, result


@pytest.mark.parametrize("folders", [("jobs", "scripts"), ("jobs/orders", "jobs/orders")])
def test_both_layouts_build_back_with_their_unknown_keys(lhmc, folders):
    lhmc.write({"x.zip": zipped({f"{folders[0]}/orders.job": CONSOLE_JOB, f"{folders[1]}/load_orders.script": SCRIPT})})
    members, _ = rebuilt(lhmc, "x.zip")
    job, script = members["jobs/orders.job"], members["scripts/load_orders.script"]
    cron = job["schedule"]["cron"]
    assert (job["useCdmCache"], job["basicConfig"]["encrypt"], job["directory"]) == (False, False, "/销售/daily")
    assert (cron["concurrent"], cron["dependJobs"], cron["startTime"]) == (
        1,
        {"jobs": ["elsewhere"]},
        "2024-07-23T13:08:37+08",
    )
    assert {"name": "region", "value": "007", "type": "constants"} in job["params"]
    assert {"name": "database", "value": "sales", "value_is_sensitive": False} in job["nodes"][0]["properties"]
    assert (script["content"], script["directory"], script["templateVersion"]) == ("select 1\nfrom t", "/sql", "1.0")


def test_learnt_names_are_written_down_and_used(lhmc):
    lhmc.write({"relay.job": json.dumps(kafka_job())})
    members, result = rebuilt(lhmc, "relay.job")
    job = members["jobs/relay.job"]
    send = nodes_of(job)["send"]
    assert job["schedule"]["event"] == {"eventType": "KAFKA", "channel": "in", "kafkaConnection": "k"}
    assert (send["type"], properties_of(send)) == ("MRSKafka", properties_of(kafka_job()["nodes"][1]))
    assert send["conditions"] == [{"preNodeName": "start", "expression": IS_TYPE_A, "failStrategy": "SKIP_NEXT_NODE"}]
    assert "unconfirmed wire names" not in result.output


@pytest.mark.parametrize("name", ["2023_multinode_job", "creating_a_job", "editing_a_job", "viewing_job_details"])
def test_the_manuals_examples_build_back(lhmc, shared, name):
    source = shared / "dataarts" / f"doc_{name}.json"
    original = json.loads(source.read_text("utf-8"))
    job = rebuilt(lhmc, source)[0]["jobs/myJob.job"]
    assert (job["processType"], job["logPath"]) == (original["processType"], original["logPath"])
    for node in original["nodes"]:
        written = nodes_of(job)[node["name"]]
        assert properties_of(written) == properties_of(node)
        for key in node.keys() - {"location", "properties", "resources"}:
            assert written.get(key, 10 if key == "pollingInterval" else None) == node[key]
