"""A review in words. Text, Markdown and HTML lay out the same cards."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from lhmc.checks.secrets import masked
from lhmc.model.objects import Node
from lhmc.review.assess import Entry, Review
from lhmc.review.change import Action, Change, PropertyChange
from lhmc.review.difference import gained_and_lost, plain_default
from lhmc.review.forecast import Forecast, Runs
from lhmc.review.grouping import Group
from lhmc.review.impact import Impact
from lhmc.review.patch import Patch
from lhmc.review.risk import Risk
from lhmc.review.words import counted, listed, near, value_words

HEADINGS: dict[Risk, str] = {
    "high": "High risk",
    "medium": "Medium risk",
    "low": "Low risk",
    "none": "Descriptions and owners",
}
_DONE: dict[Action, str] = {
    "delete": "deleted",
    "replace": "replaced",
    "rename": "renamed",
    "update": "updated",
    "create": "created",
}
_SHORT_LIST = 6
_OWNERS_SHOWN = 8
_DOUBTS_SHOWN = 5


class Row(Struct, frozen=True):
    label: str
    before: list[str]
    after: list[str]
    """Each is empty where there is no value."""
    literal: bool = True
    """Values as they are written, rather than words."""


class Card(Struct, frozen=True):
    risk: Risk
    action: str
    subject: str
    """An address, or a count where there are several."""
    where: str
    names: list[str]
    """The addresses that `subject` counts."""
    inside: list[str]
    """What is deleted with it."""
    reasons: list[str]
    notes: list[str]
    rows: list[Row]
    facts: list[tuple[str, str]]
    owners: list[tuple[str, str]]
    """Each owner downstream, with their nodes."""
    patch: Patch | None


class Problem(Struct, frozen=True):
    """Without its line of source, which may hold a secret."""

    severity: str
    rule: str
    place: str
    message: str
    hint: str


def new_problems(review: Review) -> list[Problem]:
    """Errors first."""
    return [
        Problem(each.rule.severity, each.rule.name, str(each.location), masked(each.message), each.hint)
        for each in sorted(review.problems.new, key=lambda each: each.rule.severity != "error")
    ]


def headline(review: Review) -> str:
    if not review.changes:
        return "No changes in what could be read" if review.partial else "No changes"
    totals = ", ".join(f"{review.totals[action]:,} {done}" for action, done in _DONE.items() if review.totals[action])
    high = {each.change.address for each in review.findings if each.reasons[0].risk == "high"}
    risky = f"{len(high):,} of high risk" if high else ""
    reach = f"downstream: {_extent(review.impact)}" if review.impact.owners else ""
    return "; ".join(filter(None, [totals, risky, reach]))


def footer(review: Review) -> list[str]:
    """The caller's last lines, after what the forecasts assume and cannot know."""
    forecasts = [each.forecast for each in review.entries if each.forecast]
    runs = [run for each in forecasts for side in (each.before, each.after) if side for run in side.times]
    doubts = [*(each.effect.unknown for each in forecasts), *(run.unknown for run in runs)]
    doubts += [doubt for each in forecasts for value in each.values for doubt in value.unknown]
    at = review.at.astimezone(runs[0].time.tzinfo) if runs and review.at.tzinfo else review.at
    zone = f" ({at.tzinfo})" if at.tzinfo else ""
    assumed = [f"Times assume that this is published on {at:%Y-%m-%d at %H:%M}{zone}."] if forecasts else []
    unsure = [f"Not certain: {each}." for each in dict.fromkeys(doubts) if each][:_DOUBTS_SHOWN]
    old = len(review.problems.old)
    known = [f"Not listed: {counted(old, 'problem')} that the base has too; see `lhmc validate`."] if old else []
    return [*known, *assumed, *unsure, *review.footer]


def card(entry: Entry, review: Review) -> Card:
    group, change = entry.group, entry.group.lead.change
    several = len(group.places) > 1
    origin = "" if several else change.address
    # A new workflow's card has said when its nodes run.
    forecast = None if change.action == "create" and change.container in review.created else entry.forecast
    patch = group.lead.patch if change.action != "delete" else None
    facts = list(_timing(forecast)) if forecast else []
    if several and (forecast or patch):
        facts.append(("shown for", change.address))
    if group.varies:
        facts.append(("other environments", f"differ from {change.environment} in {listed(list(group.varies), 6)}"))
    # Last, since the owners are listed under it.
    if entry.impact.owners:
        facts.append(("downstream", _extent(entry.impact)))
    return Card(
        risk=entry.risk,
        action=change.action,
        subject=origin or counted(len(group.places), change.kind),
        where=_where(group),
        names=[_name(address, group) for address in group.places] if several else [],
        inside=list(dict.fromkeys(near(origin, each.change.address) for each in group.inside)),
        reasons=entry.reasons,
        notes=[*change.notes, *filter(None, [group.lead.hint])],
        rows=[*(_row(each, group) for each in _worth_a_row(change, review)), *_forecast_rows(forecast)],
        facts=facts,
        owners=_owners(entry.impact, origin),
        patch=patch,
    )


def _where(group: Group) -> str:
    change = group.lead.change
    kind = f"{change.subject.type} node" if isinstance(change.subject, Node) else change.kind
    environments = "" if group.environments == ["default"] else f"in {listed(group.environments, 4)}"
    return ", ".join(filter(None, [kind if len(group.places) == 1 else "", environments]))


def _name(address: str, group: Group) -> str:
    environments = group.places[address]
    return address if environments == group.environments else f"{address} ({', '.join(environments)})"


def _worth_a_row(change: Change, review: Review) -> list[PropertyChange]:
    """A deleted object needs none, and a new one none for what the platform would choose anyway."""
    properties = [each for each in change.properties if each.name != "code"]
    if change.before and not change.after:
        return []
    if change.after and not change.before:
        platform = review.after.workspace_of(change.after).platform
        return [each for each in properties if each.after != plain_default(each.name, platform, change.after.kind)]
    return properties


def _row(change: PropertyChange, group: Group) -> Row:
    sets = gained_and_lost(change)
    longest = max(len(change.before or ()), len(change.after or ())) if sets else 0
    if sets and (longest > _SHORT_LIST or len(group.places) > 1) and group.lead.change.before:
        after, before = ([value_words(["...", *side])] for side in sets)
        return Row(change.name, before, after)
    return Row(change.name, _cell(change.before), _cell(change.after))


def _cell(value: Any) -> list[str]:
    return [] if value is None else [value_words(value)]


def _forecast_rows(forecast: Forecast | None) -> Iterator[Row]:
    if forecast is None:
        return
    before, after = forecast.before, forecast.after
    if after and (before is None or before.schedule != after.schedule):
        yield Row("runs", [before.schedule] if before else [], [after.schedule], literal=False)
    if after and _times(before) != _times(after):
        yield Row("next runs", _times(before), _times(after), literal=False)
    for value in forecast.values:
        yield Row(f"value of {value.name}", _cell(value.before), _cell(value.after))


def _times(runs: Runs | None) -> list[str]:
    if runs and runs.held == "PAUSE":
        return ["none: paused"]
    dry = " (dry run)" if runs and runs.held else ""
    return [_clock(run.start) + dry for run in runs.times] if runs else []


def _timing(forecast: Forecast) -> Iterator[tuple[str, str]]:
    before, after, effect = forecast.before, forecast.after, forecast.effect
    if before and _times(before) and (after is None or _times(before) == _times(after)):
        yield "next runs" if after else "would have run", ", ".join(_times(before))
    first = f", first on {_clock(effect.first_run.start)}" if effect.first_run and after and not after.held else ""
    yield "takes effect", effect.words + first


def _clock(time: datetime) -> str:
    return f"{time:%a %Y-%m-%d %H:%M}"


def _extent(impact: Impact) -> str:
    tops = {tuple(address.split("/")[:2]) for address in impact.owners if address.count("/") > 1}
    workspaces = {address.partition("/")[0] for address in impact.owners}
    spread = [
        counted(len(each), noun) for each, noun in ((tops, "workflow"), (workspaces, "workspace")) if len(each) > 1
    ]
    nodes = counted(len(impact.owners), "node")
    return f"at least {nodes}" if not impact.complete else f"{nodes} in {' and '.join(spread)}" if spread else nodes


def _owners(impact: Impact, origin: str) -> list[tuple[str, str]]:
    nodes: dict[str | None, list[str]] = {}
    for address, owner in impact.owners.items():
        nodes.setdefault(owner, []).append(near(origin, address))
    lines = [(f"owner {owner}" if owner else "no owner", listed(names, 5)) for owner, names in nodes.items()]
    if len(lines) <= _OWNERS_SHOWN + 1:
        return lines
    others = [str(owner) for owner in list(nodes)[_OWNERS_SHOWN:] if owner]
    return [*lines[:_OWNERS_SHOWN], ("other owners", listed(others, 20))]
