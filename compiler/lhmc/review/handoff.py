"""What a change does on the far side of a message, which neither workspace shows."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from lhmc.model.diagnostic import LhmcError
from lhmc.model.estate import Estate
from lhmc.model.objects import Node, Object, Ref
from lhmc.review.change import Change
from lhmc.review.masking import masked_value
from lhmc.review.pairing import pair
from lhmc.review.risk import Reason
from lhmc.review.words import listed, top_of
from lhmc.simulation.engine import follow_message
from lhmc.simulation.instance import Instance
from lhmc.simulation.timetable import next_runs

# What a message, or a condition on one, is made of.
_CAUSES = {"kafka", "depends_on", "parameters", "schedule", "name", "conditions"}


def handoffs(before: Estate, after: Estate, changes: Sequence[Change], at: datetime) -> dict[Ref, list[Reason]]:
    """Follow each message that a change may touch, on both sides, and tell that change who stops or starts running."""
    if not before.events:
        return {}
    suspects: dict[Ref, list[Change]] = {}
    for change in changes:
        if change.action == "delete" or any(each.key in _CAUSES for each in change.properties):
            subject = change.before or change.after
            suspects.setdefault(_top(subject) if subject else change.ref, []).append(change)
    involved: dict[Ref, tuple[Node, list[Change]]] = {}
    for sender, receiver in before.events:
        near = involved.setdefault(sender.ref, (sender, list(suspects.get(_top(sender), ()))))[1]
        near += [*suspects.get(receiver.ref, ()), *suspects.get((receiver.environment, receiver.workspace), ())]

    pairs = pair(before, after) if suspects else {}
    found: dict[Ref, list[Reason]] = {}
    for sender, near in involved.values():
        if near and (reasons := list(_outcomes(before, after, pairs, sender, at))):
            # Changes to the message and to its conditions are the likeliest causes.
            direct = [each for each in near if each.before is sender or _is_conditioned(each)]
            for change in direct or near:
                found.setdefault(change.ref, []).extend(reasons)
    return found


def _top(member: Object) -> Ref:
    return (member.environment, top_of(member.address))


def _is_conditioned(change: Change) -> bool:
    sides = (each for each in (change.before, change.after) if isinstance(each, Node))
    return any(link.when for node in sides for link in node.depends_on)


def _outcomes(before: Estate, after: Estate, pairs: dict[Ref, Object], sender: Node, at: datetime) -> Iterator[Reason]:
    now_sender = pairs.get(sender.ref)
    try:
        was = _receive(before, sender, at)
        now = _receive(after, now_sender, at) if isinstance(now_sender, Node) else {}
    except LhmcError:
        return
    outcomes: dict[tuple[str, str], list[str]] = {}
    for ref, old in was.items():
        if (node := pairs.get(ref)) and (outcome := _outcome(old, now.get(node.ref), sender)):
            outcomes.setdefault(outcome, []).append(node.address)
    for (verb, why), addresses in outcomes.items():
        agreed = verb if len(addresses) == 1 else verb.replace("s running", " running")
        yield Reason("hand-off", f"{listed(addresses)} {agreed}: {why}")


def _receive(estate: Estate, sender: Node, at: datetime) -> dict[Ref, Instance]:
    run = next(iter(next_runs(estate.workspace_of(sender), sender, at, 1)), None)
    instances = follow_message(estate, sender, run.time if run else at)
    # Where several messages reach a node, one on which it runs is what counts.
    return {each.task.ref: each for each in sorted(instances, key=lambda each: each.state == "runs")}


def _outcome(old: Instance, new: Instance | None, sender: Node) -> tuple[str, str] | None:
    if new is None:
        gone = f"the message from {sender.address} no longer reaches its job"
        return ("stops running", gone) if old.state == "runs" else None
    message = f'the message "{masked_value("message", new.message)}"' if new.message is not None else "the message"
    message += f" from {sender.address}"
    if old.state == "runs" and new.state == "skipped":
        return "stops running", f"its condition is false for {message}"
    if old.state == "skipped" and new.state == "runs":
        return "may start running" if new.perhaps else "starts running", f"its condition no longer rules out {message}"
    if old.state == new.state == "runs" and new.perhaps and not old.perhaps:
        return "may stop running", f"only the run can tell whether its condition holds for {message}"
    return None
