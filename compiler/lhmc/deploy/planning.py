"""Making a plan: which objects to look at, what to do with each, and whether that may be done."""

from collections.abc import Sequence

from msgspec.structs import replace

from lhmc.deploy.checkout import Checkout
from lhmc.deploy.guards import refusals
from lhmc.deploy.parallel import each_at_once
from lhmc.deploy.plan import Options, Plan, Step
from lhmc.deploy.scope import choose_environment, mark_selected
from lhmc.deploy.site import Item, Site, left_behind, open_sites, pair_with_records
from lhmc.deploy.state import State, Target
from lhmc.deploy.steps import step_for
from lhmc.deploy.survey import Watch, behind, find_offline, strangers, survey, unpublished
from lhmc.deploy.units import path
from lhmc.platforms.remote import Session


def connect(checkout: Checkout, state: State, session: Session, options: Options) -> Plan:
    """A plan with no steps yet: the selected objects paired with their records, in projects that are verified."""
    environment = choose_environment(checkout.estate, state, options.environment)
    sites = open_sites(checkout.estate, environment, state, session)
    for site in sites:
        pair_with_records(site)
    mark_selected(checkout.estate, environment, sites, options)
    # A project that is being forgotten may not exist any more.
    active = [s for s in sites if any(item.selected for item in s.items) and not (s.removed and options.forget)]
    each_at_once(lambda remote: remote.verify(), [site.remote for site in active])
    plan = Plan(replace(options, environment=environment), sites)
    for ledger in left_behind(checkout.estate, state):
        name = ledger.target.environment.name
        if name != environment:
            plan.notes.append(
                f"Git no longer deploys {ledger.target.workspace} to {name}, where its objects still run: "
                f"`lhmc deploy --env {name}` with --prune deletes them, and with --forget leaves them."
            )
    return plan


def make_plan(checkout: Checkout, state: State, session: Session, options: Options, watch: Watch) -> Plan:
    """Reads only what it may have to write. With `overwrite`, which also undoes console edits, that is everything."""
    plan = connect(checkout, state, session, options)
    let_go = {item for site in plan.sites for item in _to_let_go(site, forget=options.forget)}
    unfinished = unpublished if options.publish else behind
    each_at_once(
        lambda site: survey(site, lambda item: item not in let_go and (options.overwrite or unfinished(item)), watch),
        plan.sites,
    )
    if options.overwrite and options.publish:
        each_at_once(find_offline, plan.sites)
    # Only now is it known which objects other workspaces have adopted.
    adopted = {(site, each) for site in plan.sites for item in site.items if item.source for each in _top_id(item)}
    steps = []
    for item in (item for site in plan.sites for item in site.items if item.selected):
        if item in let_go or (not item.source and _adopted_elsewhere(item, plan.sites, adopted)):
            steps.append(Step(item))
            plan.notes.append(f"{item.address} stays on the platform, and is no longer lhmc's in this environment.")
        elif item.live is not None:
            step = step_for(item, publishing=options.publish)
            if unfinished(item) or step.edits:
                steps.append(step)
    plan.steps = steps
    plan.refusals = refusals(plan.sites, steps, plan.options, checkout)
    return plan


def add_console_edits(plan: Plan, watch: Watch) -> None:
    """Read the rest of the selection too. A deploy leaves those edits alone, so the steps stay as they are."""
    planned = {step.item for step in plan.steps}
    each_at_once(lambda site: survey(site, lambda item: item not in planned, watch), plan.sites)
    rest = (item for site in plan.sites for item in site.items if item.selected and item not in planned)
    plan.left_alone = [step for item in rest if (step := step_for(item, publishing=False)).edits]


def find_drift(checkout: Checkout, state: State, session: Session, options: Options, watch: Watch) -> Plan:
    """Read everything. The steps are what git has yet to deploy, and `left_alone` is what others have done."""
    plan = connect(checkout, state, session, options)
    each_at_once(lambda site: survey(site, lambda _: True, watch), plan.sites)
    each_at_once(find_offline, plan.sites)
    steps = [step_for(item, publishing=True) for site in plan.sites for item in site.items if item.selected]
    plan.left_alone = [step for step in steps if step.edits or step.unowned]
    plan.steps = [
        step for step in steps if unpublished(step.item) and step.calls_platform and not (step.edits or step.unowned)
    ]
    for site in plan.sites if not (options.select or options.where) else ():
        found = [] if site.removed else strangers(site)
        # A listed node may be inside a workflow that is listed too, and telling would take a call for each.
        inner = any(each.kind == "workflow" for each in found)
        if names := sorted(each.name for each in found if not (inner and each.kind == "node")):
            plan.notes.append(f"Not in git, and left alone in {site.workspace.name}: {', '.join(names)}.")
    return plan


def _to_let_go(site: Site, *, forget: bool) -> list[Item]:
    """Objects that have left git here, and whose records go without anything being deleted."""
    gone = [item for item in site.items if item.selected and not item.source]
    if forget or not gone:
        return gone
    if not (site.removed or site.workspace.environment.stage == "dev"):
        return []
    # Deleting would take it from production, or from the workspace that has taken the project over.
    target = Target.of(site.workspace)
    claimed = {
        path(top)
        for other in site.estate.workspaces
        if other is not site.workspace and Target.of(other).may_share_objects(target)
        for top in other.top_level
    }
    producing = (ledger for ledger in site.siblings if ledger.target.environment.stage != "dev")
    ids = {member.id for ledger in producing for record in ledger.objects for member in record.seen[:1]}
    return [item for item in gone if path(item.top) in claimed or not ids.isdisjoint(_top_id(item))]


def _adopted_elsewhere(item: Item, sites: Sequence[Site], adopted: set[tuple[Site, str]]) -> bool:
    target = Target.of(item.site.workspace)
    sharing = (site for site in sites if Target.of(site.workspace).may_share_objects(target))
    return any((site, each) in adopted for site in sharing for each in _top_id(item))


def _top_id(item: Item) -> list[str]:
    return [member.id for member in item.held[:1]]
