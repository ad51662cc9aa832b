"""The documents of the Create and Update actions, which take one object each. An update is a merge."""

from collections.abc import Collection
from typing import Any

from lhmc.platforms.dataworks.api.stored import DEFAULT_PRIORITY
from lhmc.platforms.fields import Document

_LISTS = ("nodes", "workflows", "fileResources", "functions")
# A rename and a move have actions of their own, and an empty unit is no valid one.
_NEVER_SENT = ("id", "name", "timeoutUnit", "resourceGroupId")


def to_create(document: Document, unborn: Collection[str]) -> Document:
    """Without the ids that the server has yet to make: the object's own, and those in `unborn`."""
    key, body = _subject(document)
    own, name = body["id"], body["name"]
    body = {field: value for field, value in body.items() if field != "id"}
    if outputs := body.get("outputs"):
        body["outputs"] = {"nodeOutputs": [each for each in outputs["nodeOutputs"] if each["data"] != own]}
        if "variables" in outputs:
            body["outputs"]["variables"] = [_without(each, "node") for each in outputs["variables"]]
    spec = {**_without(_without(document["spec"], "id"), "flow"), key: [body]}
    if key == "nodes":
        # An edge is kept only if its `nodeId` is the node's `id` here, for which Alibaba's guide takes the name.
        body["id"] = name
        depends = [each for each in depends_in(document) if each["output"] != own and each["output"] not in unborn]
        spec |= {"flow": [{"nodeId": name, "depends": depends}]} if depends else {}
    return {**document, "spec": spec}


def to_update(
    wanted: Document, live: Document, live_depends: list[Document], *, force: bool = False
) -> Document | None:
    """The fields that differ, if any. To repeat a data source or a resource group can fail."""
    key, body = _subject(wanted)
    old = _subject(live)[1]
    changes = {field: _over(body.get(field), old.get(field), field) for field in _differing(body, old)}
    if "timeout" in changes or body.get("timeoutUnit", old.get("timeoutUnit")) != old.get("timeoutUnit"):
        changes |= {field: body[field] for field in ("timeout", "timeoutUnit") if field in body}
    spec: Document = {key: [{"id": body["id"], **changes}]}
    if key == "workflows" and "script" in changes and wanted["kind"] == "ManualWorkflow":
        spec["variables"] = body["script"]["parameters"]
    if _edges(depends_in(wanted)) != _edges(live_depends):
        spec["flow"] = [{"nodeId": body["id"], "depends": depends_in(wanted)}]
    return {**wanted, "spec": spec} if changes or "flow" in spec or force else None


def depends_in(document: Document) -> list[Document]:
    """The edges of the one object that a document is about."""
    spec = document["spec"]
    own = str(_subject(document)[1]["id"])
    entries = (*spec.get("flow", ()), *spec.get("dependencies", ()))
    return [each for entry in entries if str(entry.get("nodeId")) == own for each in entry.get("depends", ())]


def _subject(document: Document) -> tuple[str, Document]:
    key = next(key for key in _LISTS if key in document["spec"])
    return key, document["spec"][key][0]


def _edges(depends: list[Document]) -> set[tuple[str, str]]:
    edges = ((each.get("type", "Normal").lower(), str(each.get("output")).lower()) for each in depends)
    # The server needs no output for these two, and need not give one back.
    return {(kind, "" if kind.endswith(("self", "children")) else output) for kind, output in edges}


def _differing(body: Document, old: Document) -> list[str]:
    return [field for field in {**old, **body} if field not in _NEVER_SENT and body.get(field) != old.get(field)]


def _over(value: Any, old: Any, field: str) -> Any:
    """The whole of a field, as it is not known how deep the merge goes, with an empty value for each part that goes."""
    if value is None:
        return _empty(old, field)
    if not (isinstance(value, dict) and isinstance(old, dict)):
        return value
    gone = [key for key in old if key not in value and key not in _NEVER_SENT]
    return {key: _over(value.get(key), old.get(key), key) for key in (*value, *gone)}


def _empty(old: Any, field: str) -> Any:
    if field == "priority":
        return DEFAULT_PRIORITY
    if field in ("inputs", "outputs"):
        return {key: [] for key in old}
    return type(old)()


def _without(document: Document, key: str) -> Document:
    return {field: value for field, value in document.items() if field != key}
