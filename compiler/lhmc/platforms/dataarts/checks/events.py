"""The link that neither workspace shows: a Kafka message, and the jobs that it starts."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from msgspec import Struct, structs

from lhmc.model.diagnostic import did_you_mean, rule
from lhmc.model.estate import Estate, Workspace
from lhmc.model.objects import Node, Task, Workflow
from lhmc.model.problem import Problem
from lhmc.platforms.dataarts.checks.expressions import texts
from lhmc.platforms.dataarts.checks.jobs import jobs_of
from lhmc.timing import el

NO_SENDER = rule(
    "topic-without-sender",
    "warning",
    "A job waits for a Kafka topic that no node sends to, and that is not listed in `external_topics`.",
    reads=("schedule",),
)
NEVER = rule("unsatisfiable-condition", "warning", "No message that is sent to a job's topic lets this node run.")
PAST_THE_END = rule("index-past-message", "warning", "EL takes a piece of the message that a sender does not send.")
FAILS = rule("el-fails-on-message", "warning", "EL cannot be evaluated on a message that a sender sends.")
LOOP = rule("event-loop", "warning", "Jobs start each other through Kafka, round and round.")

# A message that holds the planned time is tried for every day of a leap year, at changing times of day.
_SAMPLE_TIMES = [datetime(2028, 1, 1) + timedelta(day, hours=day % 24, minutes=day % 60) for day in range(366)]


class _Sent(Struct, frozen=True):
    sender: Node
    messages: Sequence[str]
    """Empty if what it sends cannot be known."""


def _topic(job: Workflow) -> str | None:
    event = job.schedule.event if job.schedule else None
    return event.name if event and event.source == "kafka" else None


def _senders(workspace: Workspace, estate: Estate) -> dict[str, list[Node]]:
    """By topic, the nodes whose messages reach this workspace."""
    senders: dict[str, list[Node]] = {}
    for other in estate.workspaces:
        if other.environment.name == workspace.environment.linked(other.name):
            for node in other.nodes:
                if node.kafka and node.kafka.topic:
                    senders.setdefault(node.kafka.topic, []).append(node)
    return senders


def _receivers(workspace: Workspace) -> dict[str, list[Workflow]]:
    receivers: dict[str, list[Workflow]] = {}
    for job in jobs_of(workspace):
        if topic := _topic(job):
            receivers.setdefault(topic, []).append(job)
    return receivers


def _facts(job: Task) -> el.Facts:
    return el.Facts(job.name, parameters={name: text for name, text in job.parameters.items() if text is not None})


def topics(workspace: Workspace, estate: Estate) -> Iterator[Problem]:
    receivers = _receivers(workspace)
    senders = _senders(workspace, estate) if receivers else {}
    for topic in receivers.keys() - senders.keys() - workspace.external_topics:
        hint = did_you_mean(
            topic, senders, "if the sender is elsewhere, list it in `external_topics` in workspace.yaml"
        )
        for job in receivers[topic]:
            message = f'no node sends to the topic "{topic}", so this job never starts'
            yield Problem(NO_SENDER, job, ("schedule", "event", "kafka", "topic"), message, hint)


def messages(workspace: Workspace, estate: Estate) -> Iterator[Problem]:
    receivers = _receivers(workspace)
    senders = _senders(workspace, estate) if receivers else {}
    for topic, jobs in receivers.items():
        inbox = _Inbox([_sent(sender, estate) for sender in senders.get(topic, ())])
        for job in jobs if inbox.sent else ():
            for task in (job, *workspace.members.get(job.address, ())):
                yield from _failures(task, job, inbox)
                if topic not in workspace.external_topics:
                    yield from _never_runs(task, job, inbox, all_needed=workspace.conditions == "all")


def _sent(sender: Node, estate: Estate) -> _Sent:
    job = estate.workspace_of(sender).scheduled_by(sender)
    text, facts = sender.kafka and sender.kafka.text, _facts(job)
    if not text:
        return _Sent(sender, ())
    found: dict[str, None] = {}
    try:
        if isinstance(message := el.render(text, facts), str):
            return _Sent(sender, (message,))
        for at in _SAMPLE_TIMES:
            if not isinstance(message := el.render(text, structs.replace(facts, plan_time=at)), str):
                return _Sent(sender, ())
            found[message] = None
    except el.ElError:
        return _Sent(sender, ())
    return _Sent(sender, list(found))


class _Outcome(Struct):
    """What one text makes of all the messages on a topic."""

    may_hold: bool = False
    failure: tuple[Node, str, el.ElError] | None = None


class _Inbox:
    """The messages on one topic. Many receivers share a condition, so each distinct one is tried once."""

    def __init__(self, sent: Sequence[_Sent]) -> None:
        self.sent = sent
        self._outcomes: dict[object, _Outcome] = {}

    def outcome(self, text: str, job: Task) -> _Outcome:
        own = job.name if ".name" in text or job.parameters else None
        if (text, own) not in self._outcomes:
            self._outcomes[text, own] = self._try(text, _facts(job))
        return self._outcomes[text, own]

    def _try(self, text: str, facts: el.Facts) -> _Outcome:
        outcome = _Outcome(may_hold=not all(each.messages for each in self.sent))
        for each in self.sent:
            for message in each.messages:
                try:
                    if el.decide(text, structs.replace(facts, event_data=message)) is not False:
                        outcome.may_hold = True
                        # The other days differ in their digits, not in how many pieces they have.
                        break
                except el.ElError as error:
                    outcome.failure = outcome.failure or (each.sender, message, error)
                    break
        return outcome


def _failures(task: Task, job: Task, inbox: _Inbox) -> Iterator[Problem]:
    for path, text in texts(task):
        if "eventData" in text and not _faulty(text) and (failure := inbox.outcome(text, job).failure):
            sender, message, error = failure
            # `decide` strips the text, and an error inside a parameter has no place in it.
            start = error.offset + len(text) - len(text.lstrip())
            yield Problem(
                PAST_THE_END if isinstance(error, el.PastTheEndError) else FAILS,
                task,
                path,
                f'{sender.address} sends "{message}", and {error.message}',
                error.hint,
                (start, start + error.length) if error.length else None,
                (sender, ("kafka", "text")),
            )


def _faulty(text: str) -> bool:
    return any(problem.kind in ("syntax", "name") for problem in el.check(text))


def _never_runs(task: Task, job: Task, inbox: _Inbox, *, all_needed: bool) -> Iterator[Problem]:
    lines = {index: link.when for index, link in enumerate(task.depends_on) if link.when is not None}
    outcomes = {index: inbox.outcome(when, job) for index, when in lines.items() if not _faulty(when)}
    dead = [index for index, outcome in outcomes.items() if not outcome.may_hold and not outcome.failure]
    if dead and (all_needed or len(dead) == len(lines)):
        sent = [f'{each.sender.address} sends "{each.messages[0]}"' for each in inbox.sent[:3]]
        more = f", and {len(inbox.sent) - 3} more" * (len(inbox.sent) > 3)
        message = f'no message satisfies this condition, so "{task.name}" never runs: {", ".join(sent)}{more}'
        hint = "change the message or the condition; if others send here too, list the topic in `external_topics`"
        other = (inbox.sent[0].sender, ("kafka", "text"))
        yield Problem(NEVER, task, ("depends_on", dead[0], "when"), message, hint, other=other)


def loops(workspace: Workspace, estate: Estate) -> Iterator[Problem]:
    if not _receivers(workspace):
        return
    for loop in estate.graph.loops(with_events=True):
        steps = pairwise([*loop, loop[0]])
        events = [(a, b) for a, b in steps if isinstance(a, Node) and a.kafka and isinstance(b, Workflow) and _topic(b)]
        if events and estate.workspace_of(job := events[0][1]) is workspace:
            chain = " → ".join(sender.address for sender, _ in [*events[1:], events[0]][:8])
            message = f"this job starts itself again, through the messages of {chain}{' …' * (len(events) > 8)}"
            hint = "if a condition ends the loop, say so under `ignore`"
            yield Problem(LOOP, job, ("schedule", "event", "kafka", "topic"), message, hint)
