"""Reading one saved object, and what it holds, into the model."""

import hashlib

import msgspec
from msgspec import Struct

from lhmc.model.diagnostic import LhmcError
from lhmc.model.estate import Workspace
from lhmc.platforms.dataworks.api.catalogue import NOUNS, Catalogue
from lhmc.platforms.dataworks.api.client import Client
from lhmc.platforms.dataworks.api.errors import ForbiddenError
from lhmc.platforms.dataworks.api.replies import Saved, Summary
from lhmc.platforms.dataworks.flowspec.reader import read_documents
from lhmc.platforms.fields import Document
from lhmc.platforms.remote import Listed, NoMoreCallsError, Unit


class Fetched(Struct, frozen=True):
    document: Document
    saved: Saved
    summary: Summary | None = None
    """Of a manual workflow, whose document leaves out its folder and description."""

    @property
    def scheduler_id(self) -> int | None:
        return self.saved.workflow_id or self.saved.task_id


class Draft(Struct, frozen=True):
    workspace: Workspace
    """Holds just this object."""
    fetched: Fetched

    @property
    def unit(self) -> Unit:
        return tuple(self.workspace.objects.values())

    @property
    def digest(self) -> str:
        """The same for the same content, in whatever order the server gives it."""
        # A resource's file cannot be read, so only the time tells that it is another.
        stamp = self.fetched.saved.modify_time if self.unit[0].kind == "resource" else 0
        return hashlib.sha256(msgspec.json.encode([self.unit, stamp], order="sorted")).hexdigest()[:16]


class Drafts:
    def __init__(self, client: Client, project_id: int, catalogue: Catalogue, workspace: Workspace) -> None:
        self._client, self._project_id, self._catalogue, self._workspace = client, project_id, catalogue, workspace

    def read(self, listed: Listed) -> Draft | None:
        fetched = self.fetch(listed)
        if fetched is None:
            return None
        reading = read_documents({listed.name: fetched.document}, self._workspace)
        if reading.refused:
            raise self._client.failure(f'cannot read the {listed.kind} "{listed.name}": {reading.refused[listed.name]}')
        return Draft(reading.workspace, fetched)

    def require(self, listed: Listed) -> Draft:
        draft = self.read(listed)
        if draft is None:
            raise self._client.failure(f'the {listed.kind} "{listed.name}" is no longer on the platform')
        return draft

    def fetch(self, listed: Listed) -> Fetched | None:
        """None if there is no such top-level object."""
        saved = self._get(listed)
        if saved is None:
            return None
        document = self.parse(saved.spec, listed)
        if listed.kind == "node" and _is_inner(document):
            return None
        if listed.kind == "workflow" and str(document.get("version")).startswith("2"):
            # To save over it would erase nodes that were never seen.
            raise self._client.failure(f'DataWorks gave "{listed.name}" as FlowSpec 2, which leaves out its nodes')
        if listed.kind != "workflow" or document["spec"].get("workflows"):
            return Fetched(document, saved)
        summary = self._manual_summary(saved.id, document["spec"].get("name"))
        return Fetched(completed(document, summary), saved, summary)

    def parse(self, spec: str, listed: Listed) -> Document:
        try:
            document = msgspec.json.decode(spec, type=Document)
            msgspec.convert(document, _Envelope)
        except msgspec.DecodeError as error:
            raise self._client.failure(f'the spec of the {listed.kind} "{listed.name}" is malformed: {error}') from None
        return document

    def _get(self, listed: Listed) -> Saved | None:
        noun = NOUNS[listed.kind]
        options = {"IncludeScriptContent": True} if listed.kind == "workflow" else {}
        try:
            return self._client.read(f"Get{noun}", noun, Saved, ProjectId=self._project_id, Id=listed.id, **options)
        except (ForbiddenError, NoMoreCallsError):
            raise
        except LhmcError:
            # The code for "not found" is not documented, and a throttling code has been seen in its place.
            if any(each.id == listed.id for each in self._catalogue.listing(listed.kind)):
                raise
            return None

    def _manual_summary(self, workflow_id: str, name: str | None) -> Summary | None:
        namesakes = self._catalogue.summaries("workflow", name, Type="ManualWorkflow")
        return next((each for each in namesakes if each.id == workflow_id), None)


class _Envelope(Struct):
    spec: Document


def completed(document: Document, summary: Summary | None) -> Document:
    if summary is None:
        return document
    described = {"description": summary.description} if summary.description else {}
    return {**document, "spec": {"script": {"path": summary.script.path}, **described, **document["spec"]}}


def _is_inner(document: Document) -> bool:
    """A workflow's node comes wrapped in its workflow, and a loop's names its container."""
    spec = document["spec"]
    wrapped = spec.get("workflows") or str(document.get("kind")).lower() == "manualworkflow"
    return bool(wrapped) or any(node.get("metadata", {}).get("container") for node in spec.get("nodes", ()))
