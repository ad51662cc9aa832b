"""What the service adds to a job of its own accord, and so is no difference between the job and its YAML."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from msgspec import structs

from lhmc.model.objects import Node, Object, Workflow
from lhmc.platforms.dataarts.leftovers import ENTRY_NAMES
from lhmc.platforms.dataarts.reader import JOB_DEFAULTS
from lhmc.platforms.dataarts.types import REQUIRED, SCRIPT_TYPES
from lhmc.platforms.fields import Document, take

_MANAGED = (
    *(path for path in JOB_DEFAULTS if path != "logPath"),
    *(f"schedule.cron.dependJobs.{key}" for key in ("jobs", "otherWorkSpaceJobs", "dependPeriod")),
    *("params", "cronTrigger", "eventTrigger", "dependFiles", "desc"),
    *(f"script.{key}" for key in ("type", "connectionName", "database", "queueName")),
)
"""Raw fields that only a user sets. Any other that the YAML lacks is taken to be the service's."""
_ONLY_SENT = ("targetStatus", "approvers", "script.targetStatus", "script.approvers", "script.templateVersion")
_ADDED_PROPERTIES = {"emptyRunningJob", "scriptVersion", "jobType", "clusterId", "connectionId", "pythonVersion"}
_USERS_PROPERTIES = {"database", "queueName", "scriptArgs", "arguments", "scriptName", "headers", "body", "agentName"}


def with_additions(wanted: Sequence[Object], live: Sequence[Object]) -> tuple[Object, ...]:
    """`wanted`, which has been written and read again, with what the service has added to `live`."""
    by_name = {(member.kind, member.name): member for member in live}
    return tuple(_fill(member, by_name.get((member.kind, member.name), member)) for member in wanted)


def _fill(wanted: Object, live: Object) -> Object:
    ours, added = deepcopy(wanted.dataarts), deepcopy(live.dataarts)
    for path in _ONLY_SENT:
        take(ours, path)
    for path in _MANAGED:
        take(added, path)
    filled: dict[str, Any] = {"dataarts": _overlay(added, ours)}
    if isinstance(wanted, Workflow) and isinstance(live, Workflow):
        filled["owner"] = wanted.owner or live.owner
        if wanted.priority is None and not live.priority:
            filled["priority"] = live.priority
        # The service's own zone is an offset. A name such as Europe/Paris was somebody's choice.
        if wanted.timezone is None and (live.timezone or "").startswith("GMT"):
            filled["timezone"] = live.timezone
    elif isinstance(wanted, Node) and isinstance(live, Node):
        properties = {name: value for name, value in live.properties.items() if _is_added(wanted, name, value)}
        filled["properties"] = dict(sorted((properties | wanted.properties).items()))
    return structs.replace(wanted, **filled)


def _is_added(node: Node, name: str, value: str) -> bool:
    if name in _ADDED_PROPERTIES or not value:
        return True
    # Of other types, lhmc cannot tell a property that was removed from the YAML from one that the service added.
    return (node.type in SCRIPT_TYPES or node.type in REQUIRED) and name not in _USERS_PROPERTIES


def _overlay(below: Document, above: Document) -> Document:
    merged = below | above
    for key in below.keys() & above.keys():
        if isinstance(below[key], dict) and isinstance(above[key], dict):
            merged[key] = _overlay(below[key], above[key])
        elif (field := ENTRY_NAMES.get(key)) and isinstance(below[key], list) and isinstance(above[key], list):
            both = _overlay(*({entry[field]: entry for entry in side[key]} for side in (below, above)))
            merged[key] = [both[name] for name in sorted(both)]
    return merged
