"""`lhmc build`."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lhmc import packaging
from lhmc.checks.partial import partial_objects
from lhmc.cli import common
from lhmc.model.diagnostic import LhmcError, UsageError
from lhmc.model.estate import Estate, Workspace
from lhmc.model.objects import Object
from lhmc.model.selection import select, whole_workflows
from lhmc.report import diagnostics
from lhmc.report.escape import json_text, one_line
from lhmc.report.summary import contents

app = typer.Typer()


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


@app.command(
    epilog="""\b
Examples:
  lhmc build
  lhmc build --env prod -s 'sales/adb_task' -o /tmp/orders
  lhmc build --env prod --base ReaderOutput.zip
"""
)
def build(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="In place of dist/ at the root.")
    ] = None,
    env: common.Env = None,
    patterns: common.Select = None,
    where: common.Where = None,
    base: Annotated[Path | None, typer.Option(metavar="EXPORT.zip", help="Patch this LHM export instead.")] = None,
    headers: common.Headers = None,
    allow_partial: Annotated[
        bool, typer.Option("--allow-partial", help="Build nodes whose code was never imported.")
    ] = False,
    style: Annotated[Format, typer.Option("--format", case_sensitive=False, help="The output format.")] = Format.TEXT,
) -> None:
    """Validate, then write the packages.

    Each workspace and environment gets dist/ENV/WORKSPACE.zip and a manifest. With any error, nothing is written.
    A selected node brings its whole workflow.
    """
    if headers and base is None:
        raise UsageError("--header goes with --base")
    compiled = common.compiled()
    estate = compiled.require(env)
    sys.stderr.write(
        diagnostics.text(compiled.diagnostics_in(common.known_environment(estate, env)), colour=common.colour(err=True))
    )
    chosen = _chosen(estate, env, patterns or (), where or ())
    folder = output or common.root() / "dist"
    if base is not None:
        from lhmc.cli.base import build_from_base

        build_from_base(compiled, [workspace for workspace, _ in chosen], base, folder, common.header_map(headers))
        return
    if refused := compiled.diagnose(partial_objects(chosen, allow_code=allow_partial)):
        raise LhmcError("importing this package might erase what lhmc never saw", diagnostics=refused)
    with common.progress("writing"):
        built = packaging.build(estate, chosen, folder, prune=None if patterns or where else env or "*")
    for remark in dict.fromkeys(remark for each in built for remark in each.notes):
        common.note(f"note: {one_line(remark)}")
    common.out(_json(built) if style is Format.JSON else _text(built))


def _chosen(
    estate: Estate, env: str | None, patterns: Sequence[str], where: Sequence[str]
) -> list[tuple[Workspace, Sequence[Object]]]:
    if not (patterns or where):
        return [(each, each.top_level) for each in estate.within(env)]
    refs = {each.ref for each in whole_workflows(estate, select(estate, env, patterns, where))}
    narrowed = ((each, [top for top in each.top_level if top.ref in refs]) for each in estate.within(env))
    return [(each, tops) for each, tops in narrowed if tops]


def _text(built: list[packaging.Built]) -> str:
    paths = [one_line(common.shown(each.path)) for each in built]
    lines = []
    for path, each in zip(paths, built, strict=True):
        members = (member for top in each.chosen for member in (top, *each.workspace.inside(top.address)))
        lines.append(f"{path.ljust(max(map(len, paths)))}  {contents(members)}")
    return "\n".join(lines) or "there are no workspaces to build"


def _json(built: list[packaging.Built]) -> str:
    packages = [
        {
            "environment": each.manifest.environment,
            "workspace": each.manifest.workspace,
            "path": common.shown(each.path),
            "sha256": each.manifest.files[each.path.name],
        }
        for each in built
    ]
    return json_text({"format": 1, "packages": packages})
