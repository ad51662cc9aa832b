"""Publishing and going offline: a pipeline run for one object, driven stage by stage to its end."""

import re
import uuid
from collections import Counter
from contextlib import suppress

from lhmc.model.diagnostic import LhmcError
from lhmc.platforms.dataworks.api.client import Client
from lhmc.platforms.dataworks.api.errors import ApiError, ForbiddenError
from lhmc.platforms.dataworks.api.replies import Pipeline, PipelineItem, Stage
from lhmc.platforms.pacing import Backoff
from lhmc.platforms.remote import AwaitingPersonError, Say
from lhmc.platforms.retries import LostReplyError

STAGE_WAIT = Backoff(first=1, longest=30, limit=600)
MAX_STARTS = 3
REVIEW_POLLS = 2
"""A review that passes by itself gets this long to do so."""
_OPEN = ("Init", "Running")
_CHANGES = ("Deploy", "Offline", "Delete")
_NEEDS_A_PERSON = re.compile(r"(?i)review|approv|审批|评审|审核")
_NOTHING_TO_PUBLISH = re.compile("5801489541076353033|未找到发布对象")
_LIVE_HINT = "open the run on Data Studio's publishing page, then deploy again"


class Pipelines:
    """A run's description says what lhmc meant by it, so that a later deploy can take it up or abolish it."""

    def __init__(self, client: Client, project_id: int, stage: str) -> None:
        self._client, self._project_id, self._stage = client, project_id, stage

    def history(self, object_id: str, **filters: str) -> list[Pipeline]:
        """Newest first."""
        runs = self._client.pages(
            "ListPipelineRuns", "PipelineRuns", Pipeline, ProjectId=self._project_id, ObjectId=object_id, **filters
        )
        return sorted(runs, key=lambda run: run.create_time, reverse=True)

    def went_offline(self, object_id: str) -> bool:
        return any(map(_goes_offline, self.history(object_id, Status="Success")[:1]))

    def published_spec(self, object_id: str) -> str | None:
        """The document that the last finished run put into production."""
        runs = self.history(object_id, Status="Success")
        if not runs or _goes_offline(runs[0]):
            return None
        items = self._client.pages(
            "ListPipelineRunItems",
            "PipelineRunItems",
            PipelineItem,
            ProjectId=self._project_id,
            PipelineRunId=runs[0].id,
        )
        return next((item.spec for item in items if item.id == object_id), None)

    def publish(self, object_id: str, draft: str, earlier: list[Pipeline], say: Say) -> None:
        """`draft` is a digest of what is saved. An earlier run of it is taken up: a person may have approved it."""
        purpose = f"lhmc {self._stage}: publish {draft}"
        last = earlier[0] if earlier and earlier[0].create_time else None
        if last and last.description.startswith(purpose) and last.status in (*_OPEN, "Success"):
            run_id = last.id
        else:
            # Running by itself saves two calls a stage. A server that does not know the option ignores it.
            auto = {"RunMode": "Auto", "AutoRunUntilStage": "PROD"} if self._stage == "prod" else {}
            run_id = self._create(object_id, purpose, earlier, Type="Online", **auto)
        self._drive(run_id, say)

    def take_offline(self, object_id: str, say: Say, *, keep_draft: bool) -> bool:
        """Returns whether the run deleted the draft too."""
        purpose = f"lhmc {self._stage}: take offline"
        earlier = self.history(object_id)
        if earlier and earlier[0].status == "Success" and _goes_offline(earlier[0]):
            return False
        if earlier and earlier[0].description.startswith(purpose) and earlier[0].status in _OPEN:
            run_id = earlier[0].id
        else:
            try:
                run_id = self._create(object_id, purpose, earlier, Type="Offline")
            except ApiError as error:
                if _NOTHING_TO_PUBLISH.search(error.message):
                    return False
                raise
        run = self._drive(run_id, say, keep_draft=keep_draft)
        return any(stage.type == "Delete" and stage.status == "Success" for stage in run.stages)

    def _create(self, object_id: str, purpose: str, earlier: list[Pipeline], **options: str) -> str:
        # A stale run that someone approved later would put an older draft into production.
        ours = ("lhmc dev:", f"lhmc {self._stage}:")
        unfinished = [run for run in earlier if run.status in _OPEN]
        for run in unfinished:
            if run.description.startswith(ours):
                self._abolish(run.id)
        description = f"{purpose} (try {uuid.uuid4().hex[:8]})"

        def attempt(again: bool) -> str:
            for run in self.history(object_id) if again else ():
                if run.description == description:
                    return run.id
            request = {"ProjectId": self._project_id, "ObjectIds": [object_id], "Description": description}
            return self._client.send("CreatePipelineRun", "Id", str, **request, **options)

        try:
            return self._client.converge(attempt)
        except ApiError as error:
            if others := [run.id for run in unfinished if not run.description.startswith(ours)]:
                error.hint = f"pipeline run {others[0]} of this object is still open: finish or abolish it"
            raise

    def _drive(self, run_id: str, say: Say, *, keep_draft: bool = False) -> Pipeline:
        starts: Counter[str] = Counter()
        while True:
            for poll in STAGE_WAIT.attempts(self._client.clock):
                run = self._get(run_id)
                if run.status == "Success":
                    return run
                if run.status not in _OPEN or any(stage.status == "Fail" for stage in run.stages):
                    raise self._failure(run)
                stage = next((stage for stage in self._allowed(run, keep_draft) if stage.status != "Success"), None)
                if stage is None and run.stages and self._stage == "dev":
                    # Left open, it would be one click from production.
                    self._abolish(run_id)
                    return run
                if stage is None:
                    continue
                say(stage.code)
                if run.status == "Running" and stage.status == "Init" and self._start(run_id, stage, starts):
                    break
                if poll >= REVIEW_POLLS and _needs_a_person(stage):
                    raise self._waiting(run_id, stage, "waits for a person")
            else:
                raise self._overdue(run_id, stage)

    def _allowed(self, run: Pipeline, keep_draft: bool) -> list[Stage]:
        """The stages to run, in order. Their codes differ from project to project, so none is assumed but DEV."""
        stages = sorted(run.stages, key=lambda stage: stage.step)
        refusal, hint = None, ""
        if self._stage == "dev" and stages:
            first_change = next((stage for stage in stages if stage.type in _CHANGES), stages[-1])
            stages = stages[: stages.index(first_change) + 1]
            if first_change.code != "DEV":
                refusal = f"would change production at stage {first_change.code}, and this environment has `stage: dev`"
        if keep_draft and any(stage.type == "Delete" for stage in stages):
            refusal = "would delete the whole workflow, not just take it offline"
            hint = "remove the dropped nodes in the console, then deploy again"
        if refusal:
            self._abolish(run.id)
            raise self._client.failure(f"pipeline run {run.id} was abolished: it {refusal}", hint)
        return stages

    def _start(self, run_id: str, stage: Stage, starts: Counter[str]) -> bool:
        """Whether it was started just now. After a refusal the next poll tells if it has started all the same."""
        if starts[stage.code] >= MAX_STARTS:
            return False
        starts[stage.code] += 1
        try:
            self._client.do("ExecPipelineRunStage", ProjectId=self._project_id, Id=run_id, Code=stage.code)
        except (ApiError, LostReplyError) as error:
            hopeless = starts[stage.code] == MAX_STARTS or isinstance(error, ForbiddenError)
            if hopeless and _needs_a_person(stage):
                raise self._waiting(run_id, stage, "waits for a person") from None
            if hopeless:
                raise
            return False
        starts[stage.code] = MAX_STARTS
        return True

    def _get(self, run_id: str) -> Pipeline:
        return self._client.read("GetPipelineRun", "Pipeline", Pipeline, ProjectId=self._project_id, Id=run_id)

    def _abolish(self, run_id: str) -> None:
        def abolish() -> None:
            self._client.do("AbolishPipelineRun", ProjectId=self._project_id, Id=run_id)

        def ended() -> bool:
            return self._get(run_id).status not in _OPEN

        try:
            self._client.ensure(abolish, ended)
        except ApiError:
            with suppress(ApiError):
                if ended():
                    return
            raise

    def _failure(self, run: Pipeline) -> LhmcError:
        stage = next((stage for stage in run.stages if stage.status == "Fail"), None)
        if stage is None:
            return self._client.failure(f"pipeline run {run.id} ended as {run.status} {run.message}".strip())
        said = stage.message or run.message or "no reason given"
        return self._client.failure(f"stage {stage.code} of pipeline run {run.id} failed: {said}")

    def _waiting(self, run_id: str, stage: Stage, what: str) -> LhmcError:
        error = self._client.failure(f"stage {stage.code} of pipeline run {run_id} {what}")
        return AwaitingPersonError(error.message, _LIVE_HINT)

    def _overdue(self, run_id: str, stage: Stage | None) -> LhmcError:
        late = f"has not finished in {STAGE_WAIT.limit / 60:.0f} minutes"
        if stage and stage.type == "Check":
            return self._waiting(run_id, stage, f"{late}, and may be waiting for a person")
        return self._client.failure(f"pipeline run {run_id} {late}", _LIVE_HINT)


def _goes_offline(run: Pipeline) -> bool:
    return any(stage.type == "Offline" for stage in run.stages)


def _needs_a_person(stage: Stage) -> bool:
    return bool(_NEEDS_A_PERSON.search(f"{stage.code} {stage.name}"))
