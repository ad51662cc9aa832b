"""`ignore: {invalid-cron: ...}` lets through a cron that only the platform can judge."""

import json

import pytest
from reviewing import SETTINGS, reviewed

from estates import WORKSPACE
from lhmc.report.changes import render

WHY = 'lhmc cannot read the cron "00 00 02 15W * ?"'


def odd(cron="00 00 02 15W * ?", edge="/a"):
    a = {"type": "Shell", "code": "true", "schedule": cron, "ignore": {"invalid-cron": "imported"}}
    b = {"type": "VIRTUAL", "schedule": "00 00 03 * * ?", "depends_on": [edge]}
    return {SETTINGS: WORKSPACE, "workspaces/w/nodes/a.yaml": json.dumps(a), "workspaces/w/nodes/b.yaml": json.dumps(b)}


@pytest.mark.parametrize("edge", ["/a", {"node": "/a", "cycle": "previous"}])
def test_simulate_neither_hides_it_nor_blocks_its_child(lhmc, edge):
    found = lhmc.write(odd(edge=edge))("simulate", "--date", "2027-01-05", "--format", "json", status=0).json()
    assert found["unknown"] == [{"environment": "default", "address": "w/a", "reason": WHY}]
    [child] = found["instances"]
    assert child["state"] == "runs"
    assert WHY in child["unknown"][0]


@pytest.mark.parametrize("style", ["text", "html"])
def test_simulate_says_so_in_every_format(lhmc, style):
    assert "The instances of w/a are unknown" in lhmc.write(odd())("simulate", "--format", style, status=0).stdout


def test_show(lhmc):
    assert f"Runs at unknown times: {WHY}" in lhmc.write(odd())("show", "w/a", status=0).stdout
    assert WHY in lhmc("show", status=0).stdout
    assert WHY in lhmc("show", "w/a", "--code", status=0).stderr


def test_diff_still_tells_the_side_that_it_can_read():
    review = reviewed(odd("00 00 02 15 * ?"), odd())
    assert "next runs: unknown -> Fri 2027-01-15 02:00" in render(review)
    assert json.loads(render(review, "json"))["changes"][0]["next_runs"]["before"] is None
