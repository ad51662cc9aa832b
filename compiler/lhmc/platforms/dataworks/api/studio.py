"""The writes to a project's drafts. None takes a token, so after a lost reply each looks before it tries again."""

from collections.abc import Callable

from lhmc.model.objects import Kind, Object, Resource
from lhmc.platforms.dataworks.api.catalogue import NOUNS, Catalogue, folder_of
from lhmc.platforms.dataworks.api.client import Client
from lhmc.platforms.dataworks.api.replies import Job, Summary
from lhmc.platforms.dataworks.flowspec.writer import encode
from lhmc.platforms.fields import Document
from lhmc.platforms.pacing import Backoff

IMPORT_WAIT = Backoff(first=1, longest=15, limit=600)


class Studio:
    """`place` is what finds an object in a listing, and puts a new node there: a type, or a scene and container."""

    def __init__(self, client: Client, project_id: int, catalogue: Catalogue) -> None:
        self._client, self._project_id, self._catalogue = client, project_id, catalogue

    def import_workflow(self, workflow: Object, document: Callable[[str], Document], *, exists: bool) -> str:
        """Returns the workflow's id. `document` writes it under a given id. An import of a known id is an update."""

        def attempt(again: bool) -> str:
            found = self._find(workflow, {}) if again and not exists else None
            return self._import(document(found or workflow.id)) or found or (workflow.id if exists else "")

        workflow_id = self._client.converge(attempt) or self._find(workflow, {}) or workflow.id
        if workflow_id == workflow.id:
            return workflow_id
        if exists:
            raise self._client.failure(f'the import made a second "{workflow.name}", with the id {workflow_id}')
        # The document's outputs and edges name the id that was proposed.
        self._client.converge(lambda _: self._import(document(workflow_id)))
        return workflow_id

    def create(self, member: Object, document: Document, place: dict[str, str]) -> str:
        request = {**(place if member.kind == "node" else {}), **_upload(member), "Spec": encode(document).decode()}

        def attempt(again: bool) -> str:
            found = self._find(member, place) if again else None
            action = f"Create{NOUNS[member.kind]}"
            return found or str(self._client.send(action, "Id", object, ProjectId=self._project_id, **request) or "")

        created = self._client.converge(attempt) or self._find(member, place)
        if created is None:
            raise self._client.failure(f'DataWorks gave no id for the new {member.kind} "{member.name}"')
        return created

    def update(self, member: Object, document: Document) -> None:
        """Sent once: after a lost reply the caller reads again what is left to change."""
        self._do("Update", member.kind, member.id, Spec=encode(document).decode(), **_upload(member))

    def rename(self, member: Object, name: str, place: dict[str, str]) -> None:
        def done() -> bool:
            return any(each.id == member.id for each in self._catalogue.summaries(member.kind, name, **place))

        self._client.ensure(lambda: self._do("Rename", member.kind, member.id, Name=name), done)

    def move(self, member: Object, folder: str, place: dict[str, str]) -> None:
        def done() -> bool:
            return any(folder_of(each) == folder for each in self._itself(member, place))

        self._client.ensure(lambda: self._do("Move", member.kind, member.id, Path=folder or "/"), done)

    def delete(self, member: Object, place: dict[str, str]) -> None:
        self._client.ensure(lambda: self._do("Delete", member.kind, member.id), lambda: not self._itself(member, place))

    def _do(self, verb: str, kind: Kind, object_id: str, **parameters: object) -> None:
        self._client.do(verb + NOUNS[kind], ProjectId=self._project_id, Id=object_id, **parameters)

    def _import(self, document: Document) -> str:
        request = {"ProjectId": self._project_id, "Spec": encode(document).decode()}
        job = started = self._client.send("ImportWorkflowDefinition", "AsyncJob", Job, **request)
        for _ in IMPORT_WAIT.attempts(self._client.clock):
            if job.status not in ("Success", "Fail", "Cancel"):
                job = self._client.read("GetJobStatus", "JobStatus", Job, JobId=started.id)
            if job.status == "Success":
                # Only the first reply has the workflow's id.
                return str(started.response) if str(started.response).isdecimal() else ""
            if job.status in ("Fail", "Cancel"):
                raise self._client.failure(f"the import, job {started.id}, failed: {job.error or job.status}")
        late = f"the import, job {started.id}, has not finished in {IMPORT_WAIT.limit / 60:.0f} minutes"
        raise self._client.failure(late, "deploy again later")

    def _find(self, member: Object, place: dict[str, str]) -> str | None:
        namesakes = self._catalogue.summaries(member.kind, member.name, **place)
        return next((each.id for each in namesakes if member.parent or folder_of(each) == member.folder), None)

    def _itself(self, member: Object, place: dict[str, str]) -> list[Summary]:
        return [each for each in self._catalogue.summaries(member.kind, member.name, **place) if each.id == member.id]


def _upload(member: Object) -> dict[str, object]:
    source = (member.url or member.file) if isinstance(member, Resource) else None
    return {} if source is None else {"ResourceFile": source}
