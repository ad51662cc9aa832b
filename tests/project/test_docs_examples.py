"""The examples in the README and the source format's page are real."""

import re

import pytest

from estates import PROJECT, compile_files

FLOW = "workspaces/sales/workflows/orders/adb_task.yaml"


def files_shown(page):
    text = (PROJECT / page).read_text(encoding="utf-8")
    return dict(re.findall(r"```\w+\n(?:#|--) (workspaces/\S+)\n(.*?)```", text, re.DOTALL))


@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md"])
def test_the_readme_shows_the_example_as_it_is(page):
    assert files_shown(page) == {FLOW: (PROJECT / FLOW).read_text(encoding="utf-8").partition("\n")[2]}


def test_the_readme_shows_the_real_diff(lhmc, expect):
    lhmc.copy_example().commit()
    line = "    outputs: [finished_orders]\n"
    lhmc.write({FLOW: lhmc.read(FLOW).replace(line, line + "    scheduling_type: PAUSE\n")})
    report = lhmc("diff", "--env", "prod", "--at", "2027-01-04 10:00", status=0).stdout.partition("\n\nTimes assume")[0]
    before, command, rest = (PROJECT / "README.md").read_text(encoding="utf-8").partition("$ lhmc diff --env prod\n")
    assert command
    expect(PROJECT / "README.md", f"{before}{command}{report}\n{rest[rest.index('```') :]}")


def test_the_source_format_s_example_has_no_problems():
    compiled = compile_files(files_shown("docs/source-format.md"))
    assert compiled.diagnostics == []
    assert ("prod", "sales/daily/load_returns") in compiled.estate.objects
