"""Which environment and which objects a live command is about. What has left git can be named too."""

from collections.abc import Sequence

from lhmc.deploy.plan import Options
from lhmc.deploy.site import Site, left_behind
from lhmc.deploy.state import State
from lhmc.deploy.units import holding, rebased
from lhmc.model.diagnostic import LhmcError, UsageError, did_you_mean
from lhmc.model.estate import Estate
from lhmc.model.objects import Object
from lhmc.model.selection import select, whole_workflows


def choose_environment(estate: Estate, state: State, name: str | None) -> str:
    known = sorted({*estate.environments, *(ledger.target.environment.name for ledger in left_behind(estate, state))})
    if name is not None:
        if name not in known:
            raise UsageError(f'there is no environment "{name}"', did_you_mean(name, known, f"use {', '.join(known)}"))
        return name
    choices = estate.environments or known
    if not choices:
        raise LhmcError("there is no workspace", "`lhmc init` makes one")
    if len(choices) > 1:
        raise UsageError("say which environment, with --env", f"the estate has {', '.join(choices)}")
    return choices[0]


def mark_selected(estate: Estate, environment: str, sites: Sequence[Site], options: Options) -> None:
    if not (options.select or options.where):
        return
    members: dict[str, dict[str, Object]] = {}
    for site in sites:
        known = members.setdefault(site.workspace.name, dict(site.workspace.objects))
        for item in site.items:
            record = item.record
            for member in rebased(record.applied or record.pending or record.seen, site.workspace) if record else ():
                if member.parent in known or not (member.parent or item.source):
                    known.setdefault(member.address, member)
    workspaces = {site.workspace.name: site.workspace for site in reversed(sites)}
    elsewhere = (each for each in estate.workspaces if each.environment.name != environment)
    both = Estate((*(holding(each, members[name].values()) for name, each in workspaces.items()), *elsewhere))
    chosen = {top.address for top in whole_workflows(both, select(both, environment, options.select, options.where))}
    for site in sites:
        for item in site.items:
            item.selected = item.address in chosen
