"""Why a change deserves attention, and how much."""

from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from lhmc.model.objects import Task
from lhmc.model.properties import PROPERTIES
from lhmc.review.change import Change, PropertyChange
from lhmc.review.words import link_words, listed, near

Risk = Literal["high", "medium", "low", "none"]

# Gravest first: the order of a report. The plain concerns of `model.properties` catch what has no words of its own.
_CAUSES: dict[Risk, tuple[str, ...]] = {
    "high": (
        "delete",
        "replace",
        "target",
        "hand-off",
        "pause",
        "skip",
        "lost dependency",
        "lost output",
        "schedule",
        "data source",
        "parameter",
        "runs",
    ),
    "medium": ("identity", "resume", "script", "data", "new dependency", "rename", "create", "unexplained"),
    "low": ("operation", "new output", "folder"),
    "none": ("note",),
}
_RANKS = {cause: rank for rank, cause in enumerate(cause for causes in _CAUSES.values() for cause in causes)}
_RISKS = {cause: risk for risk, causes in _CAUSES.items() for cause in causes}
RISKS = tuple(_CAUSES)


class Reason(Struct, frozen=True, gc=False):
    cause: str
    text: str
    consequence: str = ""
    """Added to the text where there are nodes downstream, with their names for `{}`."""
    vague: bool = False
    """It only names what changes, which the values before and after show anyway."""

    @property
    def rank(self) -> int:
        return _RANKS[self.cause]

    @property
    def risk(self) -> Risk:
        return _RISKS[self.cause]


def reasons(change: Change) -> list[Reason]:
    """At least one."""
    subject = change.subject
    if change.action == "delete":
        ending = "it never runs again" if isinstance(subject, Task) else "code that uses it will fail"
        return [Reason("delete", f"deleted: {ending}")]
    if change.action == "create":
        held = (each for each in change.properties if each.key == "scheduling_type" and each.after != "NORMAL")
        return [
            Reason("create", f"a new {change.kind}", vague=True),
            *(why for each in held for why in _scheduling_type(change, each)),
        ]
    if subject is None:
        return [_setting(each) for each in change.properties]
    found = [reason for each in change.properties for reason in _OWN_WORDS.get(each.key, _plain)(change, each)]
    if change.action == "replace":
        found.append(Reason("replace", f"replaced: {_why_replaced(change)}, so it is deleted and created anew"))
    return list(dict.fromkeys(found)) or [Reason("unexplained", "no property changes")]


def telling(found: list[Reason]) -> list[Reason]:
    """Gravest first. A vague reason stays only where no other accounts for as much risk."""
    if len(found) == 1:
        return found
    found = sorted(found, key=lambda each: each.rank)
    risk = found[0].risk
    precise = [each for each in found if not each.vague]
    if precise and precise[0].risk == risk:
        return precise
    return [each for each in found if each.risk == risk or not each.vague]


def _why_replaced(change: Change) -> str:
    whys = {
        "kind": "it is another kind of object",
        "parent": "it moves to another workflow",
        "type": "its type changes",
        "schedule": "it is started in another way",
    }
    names = {each.name for each in change.properties}
    return next((why for name, why in whys.items() if name in names), "the platform knows it by its name")


def _setting(setting: PropertyChange) -> Reason:
    if setting.key == "rate":
        return Reason("operation", "deploys call the platform at another rate")
    if setting.key in ("conditions", "links", "node_types", "wire_names"):
        return Reason("runs", f"{setting.key} changes for the whole workspace")
    return Reason("target", "the whole workspace is deployed to another place")


def _plain(change: Change, each: PropertyChange) -> Iterator[Reason]:
    row = PROPERTIES[each.key]
    effects = {
        "runs": ", which affects when or whether it runs",
        "data": ", which affects what it reads or writes",
        "operation": "",
        "note": "",
    }
    if row.concern:
        yield Reason(row.concern, f"a change to its {row.label}{effects[row.concern]}", vague=True)


def _scheduling_type(change: Change, each: PropertyChange) -> Iterator[Reason]:
    whole = change.kind == "workflow"
    if each.after == "PAUSE":
        yield Reason("pause", f"paused: it {'runs none of its nodes' if whole else 'does not run'}", ", and blocks {}")
    elif each.after == "SKIP":
        text = f"skipped: {'its nodes succeed' if whole else 'it succeeds'} without running"
        yield Reason("skip", text, ", and {} will run without new data")
    else:
        yield Reason("resume", "it runs again", ", and no longer blocks {}" if each.before == "PAUSE" else "")


def _dependencies(change: Change, each: PropertyChange) -> Iterator[Reason]:
    before, after = ({link_words(link): link for link in side or ()} for side in (each.before, each.after))

    def names(chosen: list[str]) -> str:
        return listed([near(change.address, name) for name in chosen])

    lost, new = [name for name in before if name not in after], [name for name in after if name not in before]
    if lost:
        yield Reason("lost dependency", f"it no longer waits for {names(lost)}, so it may start too early")
    if new:
        yield Reason("new dependency", f"it now waits for {names(new)}")
    altered = [name for name in after if before.get(name, after[name]) != after[name]]
    if altered or not (lost or new):
        yield Reason(
            "runs", f"the condition or output changes on its link to {names(altered) or 'an upstream'}", vague=True
        )


def _schedule(change: Change, each: PropertyChange) -> Iterator[Reason]:
    was, now = (side.schedule if isinstance(side, Task) else None for side in (change.before, change.after))
    # Another kind of schedule is told as a replacement.
    if not (was and now and was.kind != now.kind and change.action == "replace"):
        yield Reason("schedule", "its schedule changes", vague=True)


def _outputs(change: Change, each: PropertyChange) -> Iterator[Reason]:
    before, after = set(each.before or ()), set(each.after or ())
    if lost := sorted(before - after):
        yield Reason("lost output", f"it no longer provides {listed(lost)}, which outside tasks may wait for")
    else:
        yield Reason("new output", f"it now provides {listed(sorted(after - before))}")


def _name(change: Change, each: PropertyChange) -> Iterator[Reason]:
    yield Reason("rename", f"renamed from {each.before}")


def _di(change: Change, each: PropertyChange) -> Iterator[Reason]:
    if each.name in ("di.sources", "di.target"):
        yield Reason("data source", "it syncs from or to another data source")
    else:
        yield from _plain(change, each)


def _kafka(change: Change, each: PropertyChange) -> Iterator[Reason]:
    yield Reason("runs", "it sends another Kafka message, or sends it elsewhere", vague=True)


def _fixed(cause: str, text: str) -> Callable[[Change, PropertyChange], Iterator[Reason]]:
    found = (Reason(cause, text),) if cause else ()
    return lambda change, each: iter(found)


_TOLD_BY_REPLACE = _fixed("", "")
_OWN_WORDS: dict[str, Callable[[Change, PropertyChange], Iterator[Reason]]] = {
    "scheduling_type": _scheduling_type,
    "depends_on": _dependencies,
    "outputs": _outputs,
    "schedule": _schedule,
    "timezone": _fixed("schedule", "its time zone changes"),
    "delay": _fixed("schedule", "its delay changes"),
    "datasource": _fixed("data source", "it runs against another data source"),
    "parameters": _fixed("parameter", "its parameters change, and with them the data that it works on"),
    "code": _fixed("script", "its script changes"),
    "di": _di,
    "kafka": _kafka,
    "name": _name,
    "workspace": _fixed("rename", "its workspace is renamed"),
    "folder": _fixed("folder", "it moves to another folder"),
    "id": _fixed("identity", "its id changes, so an import may take it for another object"),
    "kind": _TOLD_BY_REPLACE,
    "parent": _TOLD_BY_REPLACE,
    "type": _TOLD_BY_REPLACE,
}
