"""The reasons for which a deploy refuses to begin. Each is found before anything is written."""

from collections.abc import Iterator, Sequence
from typing import Literal

from lhmc.deploy.checkout import Checkout
from lhmc.deploy.edits import edit_words
from lhmc.deploy.plan import Options, Refusal, Step
from lhmc.deploy.site import Item, Site
from lhmc.deploy.survey import read_bystanders
from lhmc.deploy.units import outer_links, path, rebased
from lhmc.deploy.uses import needs, offers
from lhmc.model.diagnostic import did_you_mean
from lhmc.model.objects import Node, Object, Task
from lhmc.model.properties import PROPERTIES
from lhmc.platforms.remote import Unit

_LISTABLE: tuple[Literal["datasource", "resource_group"], ...] = ("datasource", "resource_group")


def refusals(sites: Sequence[Site], steps: Sequence[Step], options: Options, checkout: Checkout) -> list[Refusal]:
    """Those that the options do not lift."""
    acting = [step for step in steps if step.calls_platform]
    saved = {step.item for step in acting if step.save}
    found = [] if options.prune else [refusal for step in steps for refusal in _removals(step)]
    found += [
        refusal
        for step in acting
        for refusal in (
            *(() if options.overwrite else _overwrites(step, checkout)),
            *_incomplete(step, saved),
            *(() if options.publish else _beyond_the_draft(step)),
        )
    ]
    found += _still_needed(sites, acting, look_around=options.prune)
    for site in sites:
        found += _unknown_names(site, [step for step in acting if step.save and step.item.site is site])
    return found


def _removals(step: Step) -> Iterator[Refusal]:
    if step.delete and not step.save:
        yield Refusal(step.item.address, "would be deleted", "--prune")
        return
    for change in step.changes:
        if change.action == "delete":
            yield Refusal(change.address, "would be deleted", "--prune")
        elif change.action == "replace":
            yield Refusal(change.address, "would be replaced: deleted with its history, and created anew", "--prune")


def _overwrites(step: Step, checkout: Checkout) -> Iterator[Refusal]:
    item = step.item
    yield from (Refusal(edit.address, f"was {edit_words(edit)}", "--overwrite") for edit in step.edits)
    if step.unowned:
        yield Refusal(item.address, "exists, differs from git, and was not deployed by lhmc", "--overwrite")
    ledger = item.site.ledger
    commit = item.record.commit if item.record else ledger and ledger.deleted.get(path(item.top))
    if commit and not checkout.descends_from(commit):
        reason = f"was last {'deployed' if item.record else 'deleted'} by commit {commit[:10]}, no ancestor of HEAD"
        yield Refusal(item.address, reason + checkout.history_caveat, "--overwrite")


def _incomplete(step: Step, saved: set[Item]) -> Iterator[Refusal]:
    site = step.item.site
    for member in step.item.source if step.save else ():
        if "dependencies" in member.partial:
            yield Refusal(member.address, "has `partial: [dependencies]`: saving would erase the real ones; pull it")
        if "code" in member.partial and member.address in site.new:
            yield Refusal(member.address, "has `partial: [code]`, and there is no live code to keep")
    for address in sorted({link.name for link in outer_links(step.item.source)} & site.new):
        if site.item_at[address] not in saved:
            reason = f"depends on {address}, which is neither deployed nor selected; `-s +{step.item.address}` adds it"
            yield Refusal(step.item.address, reason)


def _beyond_the_draft(step: Step) -> Iterator[Refusal]:
    if step.delete:
        yield Refusal(step.item.address, "would go offline, which --no-publish does not allow")
    elif not step.item.site.remote.has_drafts:
        yield Refusal(step.item.address, "is on a platform without drafts, so --no-publish cannot spare production")


def _still_needed(sites: Sequence[Site], steps: Sequence[Step], *, look_around: bool) -> Iterator[Refusal]:
    doomed = {key: (step, member) for step in steps for member in _removed(step) for key in offers(member)}
    if not doomed:
        return
    in_code = any(not isinstance(member, Task) for _, member in doomed.values())
    rewritten = {step.item for step in steps if step.save or step.delete}
    outputs = {name for step in steps for member in step.after if isinstance(member, Task) for name in member.outputs}
    users: list[tuple[Item | None, Unit]] = [
        (item, rebased(item.held, site.workspace)) for site in sites for item in site.items if item.held
    ]
    # Reading the whole project costs calls, so it waits until the deletion is meant.
    for site in dict.fromkeys(step.item.site for step, _ in doomed.values()) if look_around else ():
        users += [(None, unit) for unit in read_bystanders(site)]
    found: dict[str, set[str]] = {}
    for item, unit in users:
        for key in doomed.keys() & needs(unit, in_code=in_code).keys():
            step, member = doomed[key]
            if item is step.item:
                continue
            if item in rewritten and item is not None:
                # Its links will follow a new inner node, but nothing can go offline under them.
                stays = step.delete and not needs(item.source, in_code=in_code).keys().isdisjoint(offers(member))
            else:
                stays = step.delete or key not in outputs
            if stays:
                found.setdefault(member.address, set()).add(unit[0].address)
    for address, names in sorted(found.items()):
        yield Refusal(address, f"cannot be removed while {', '.join(sorted(names))} depends on it")


def _removed(step: Step) -> Sequence[Object]:
    if step.delete:
        return step.before
    return [change.before for change in step.changes if change.before and change.action in ("delete", "replace")]


def _unknown_names(site: Site, steps: Sequence[Step]) -> Iterator[Refusal]:
    for key in _LISTABLE:
        # What a deployed object already uses exists, and asking would cost a call.
        in_use = {name for item in site.items for member in item.held for name in _names(member, key)}
        users = {
            name: member.address
            for step in reversed(steps)
            for member in step.item.source
            for name in _names(member, key)
            if name not in in_use
        }
        known = site.remote.names(key) if users else None
        for name, address in sorted(users.items()):
            if known is not None and name not in known:
                hint = did_you_mean(name, known)
                project = site.workspace.environment.project
                reason = f'uses the {PROPERTIES[key].label} "{name}", which {project} does not have'
                yield Refusal(address, f"{reason}; {hint}" if hint else reason)


def _names(member: Object, key: str) -> Iterator[str]:
    di = member.di if isinstance(member, Node) else None
    inner = () if di is None else (*di.sources, di.target) if key == "datasource" else (di.resource_group,)
    return filter(None, (getattr(member, key, None), *inner))
