"""`lhmc init`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from lhmc import starter
from lhmc.cli import common
from lhmc.files import write_all
from lhmc.model.diagnostic import UsageError

app = typer.Typer()


@app.command(
    epilog="""\b
Examples:
  lhmc init my-estate
  lhmc init --source git+https://git.example.com/data/lhmc.git@v0.1.0
"""
)
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to start it.", show_default=False)] = Path(),
    source: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where CI installs lhmc from. The default is where this one came from."),
    ] = None,
) -> None:
    """Start a repository that builds.

    It gets an example workspace, schemas for the editor, and pre-commit and CI files. Files that exist are kept, so
    it is safe in a repository of your own. Run it again after an upgrade to refresh the schemas.
    """
    if source is not None and not re.fullmatch(r"git\+\w+://[\w.~:/@%+=-]+", source):
        raise UsageError(
            f'--source takes a git URL as pip does, not "{source}"', f"for example {starter.UNKNOWN_SOURCE}"
        )
    source = source or starter.installed_from()
    wanted = starter.starter_files(source or starter.UNKNOWN_SOURCE)
    if any(folder.glob("workspaces/*/workspace.y*ml")):
        wanted = {name: data for name, data in wanted.items() if not name.startswith("workspaces/")}
    kept = [name for name in wanted if (folder / name).exists()]
    # Schemas are lhmc's to refresh, but a file of the same name that is not lhmc's is the user's.
    for name, data in starter.schema_files().items():
        wanted[name] = data
        if (folder / name).exists() and b'"title": "lhmc ' not in (folder / name).read_bytes():
            kept.append(name)
    write_all({folder / name: data for name, data in wanted.items() if name not in kept})
    common.out("".join(f"{'kept ' if name in kept else 'wrote'}  {folder / name}\n" for name in sorted(wanted)))
    if source is None and ".github/workflows/review.yml" not in kept:
        common.note("\nSet LHMC_SOURCE in the CI files to the git URL of your copy of lhmc: it is on no package index.")
    here = folder.resolve()
    if (top := common.repository_top(here)) != here:
        path = here.relative_to(top).as_posix()
        common.note(
            f"\nGitHub, GitLab and pre-commit read their files only at the top of the repository, {top}. "
            f"Move them there, give each lhmc command `-C {path}`, and give the review action `path: {path}`."
        )
    common.note(f"\nNext: {'' if folder == Path() else f'cd {folder} && '}lhmc build")
