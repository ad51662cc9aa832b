"""One run of a published manual workflow. The scheduler knows workflows and nodes by ids of its own."""

import json
from datetime import datetime, timedelta
from typing import Any

from lhmc.model.diagnostic import LhmcError, UsageError
from lhmc.platforms.dataworks.api import replies
from lhmc.platforms.dataworks.api.client import Client
from lhmc.platforms.dataworks.api.errors import ApiError
from lhmc.platforms.pacing import Backoff
from lhmc.platforms.remote import NodeRun, RunRequest, RunResult, Say, Unit
from lhmc.platforms.retries import LostReplyError

CREATION_WAIT = Backoff(first=1, longest=15, limit=300)
_WHERE = "look under Manual Instances in the Operation Center"


class ManualRun:
    def __init__(self, client: Client, project_id: int, stage: str, workflow_id: int) -> None:
        self._client, self._project_id, self._workflow_id = client, project_id, workflow_id
        self._side = stage.capitalize()

    def start(self, unit: Unit, request: RunRequest, now: datetime) -> int:
        """Returns the instance's id. `now` is in the workflow's time zone."""
        business_date, properties = _timing(request, now)
        if request.nodes:
            properties |= self._selection(unit, set(request.nodes))
        name = f"lhmc_{unit[0].name}_{now:%Y%m%d_%H%M%S}"
        try:
            operation = self._client.send(
                "CreateWorkflowInstances",
                "OperationId",
                str,
                ProjectId=self._project_id,
                Name=name,
                Type="ManualWorkflow",
                WorkflowId=self._workflow_id,
                EnvType=self._side,
                Periods={"BizDates": [{"StartBizDate": business_date, "EndBizDate": business_date}]},
                WorkflowParameters=json.dumps(dict(request.parameters)) if request.parameters else None,
                DefaultRunProperties=properties or None,
            )
        except LostReplyError as error:
            # The call takes no token that would make a second try safe.
            raise LhmcError(
                error.message, f'it may have started: {_WHERE} for "{name}" before you run it again'
            ) from None
        for _ in CREATION_WAIT.attempts(self._client.clock):
            result = self._client.read(
                "GetCreateWorkflowInstancesResult", "Result", replies.Launch, OperationId=operation
            )
            if result.status == "Created" and result.workflow_instance_ids:
                return result.workflow_instance_ids[0]
            if result.status != "Creating":
                raise self._client.failure(f"the run was not created: {result.failure_message or result.status}")
        raise self._client.failure(f'the run "{name}" is still being created', _WHERE)

    def wait(self, unit: Unit, instance_id: int, request: RunRequest, say: Say) -> RunResult:
        unwanted = {member.name for member in unit if member.parent == unit[0].address} - set(request.nodes)
        for poll in Backoff(first=2, longest=60, limit=request.timeout).attempts(self._client.clock):
            instance = self._client.read("GetWorkflowInstance", "WorkflowInstance", replies.Instance, Id=instance_id)
            say(instance.status)
            if request.nodes and poll == 0:
                self._check_selection(instance_id, instance, unwanted)
            if instance.status in ("Success", "Failure"):
                nodes = [self._outcome(task) for task in self._tasks(instance_id, instance)]
                absent = sorted(set(request.nodes) - {node.name for node in nodes})
                if absent and instance.status == "Success":
                    problem = f"DataWorks ran instance {instance_id} without {', '.join(absent)}, which you selected"
                    raise self._client.failure(problem, "name what is left in another run")
                return RunResult(str(instance_id), instance.status == "Success", nodes)
        late = f"instance {instance_id} is still {instance.status} after {request.timeout:.0f} seconds"
        raise self._client.failure(late, f"it has not been stopped: {_WHERE}")

    def _selection(self, unit: Unit, chosen: set[str]) -> dict[str, Any]:
        ids = {task.name: task.id for task in published_tasks(self._client, self._workflow_id, self._side)}
        if missing := sorted(chosen - ids.keys()):
            raise self._client.failure(f"the published workflow has no node {', '.join(missing)}", "deploy it first")
        nodes = {member.ref: member for member in unit if member.parent == unit[0].address and member.name in chosen}
        roots = [
            node.name
            for node in nodes.values()
            if not any(link.cycle == "same" and link.target in nodes for link in getattr(node, "depends_on", ()))
        ]
        # A loop's body goes with the loop.
        excluded = ids.keys() - chosen - {member.name for member in unit if member.parent != unit[0].address}
        lists = {"IncludeTaskIds": chosen, "RootTaskIds": roots, "ExcludeTaskIds": excluded}
        return {key: sorted(ids[name] for name in names) for key, names in lists.items() if names}

    def _check_selection(self, instance_id: int, instance: replies.Instance, unwanted: set[str]) -> None:
        """How the server combines the three lists of a selection is not documented, so see what it made of them."""
        if extra := sorted(unwanted & {task.task_name for task in self._tasks(instance_id, instance)}):
            problem = f"DataWorks put {', '.join(extra)} into instance {instance_id}, which you did not select"
            try:
                stopped = self._client.read("StopWorkflowInstances", "SuccessInfo", dict, Ids=[instance_id])
            except ApiError:
                stopped = {}
            done = (
                "it has been stopped" if stopped.get(str(instance_id), {}).get("Success") else "it could not be stopped"
            )
            raise self._client.failure(f"{problem}; {done}", f"some may have run: {_WHERE}")

    def _tasks(self, instance_id: int, instance: replies.Instance) -> list[replies.TaskInstance]:
        return self._client.pages(
            "ListTaskInstances",
            "TaskInstances",
            replies.TaskInstance,
            ProjectId=self._project_id,
            Bizdate=instance.biz_date,
            WorkflowInstanceId=instance_id,
            ProjectEnv=self._side,
        )

    def _outcome(self, task: replies.TaskInstance) -> NodeRun:
        if task.status != "Failure":
            return NodeRun(task.task_name, task.status)
        try:
            log = self._client.read("GetTaskInstanceLog", "TaskInstanceLog", str, Id=task.id)
        except LhmcError as error:
            log = f"(no log: {error.message})"
        return NodeRun(task.task_name, task.status, failed=True, log=log)


def published_tasks(client: Client, workflow_id: int, stage: str) -> list[replies.Task]:
    return client.read("GetWorkflow", "Workflow", replies.Scheduled, Id=workflow_id, EnvType=stage.capitalize()).tasks


def _timing(request: RunRequest, now: datetime) -> tuple[str, dict[str, Any]]:
    """A run takes a time of day, but no date other than its business date, which is the day before it."""
    start = request.start_at.astimezone(now.tzinfo) if request.start_at else now
    day_before = start.date() - timedelta(days=1)
    business_date = request.business_date or day_before
    if request.start_at is None:
        return business_date.isoformat(), {}
    if start < now:
        raise UsageError(f"the start time, {start:%Y-%m-%d %H:%M:%S %z}, has passed", "leave it out to start now")
    if business_date != day_before and (start.date() != now.date() or business_date > day_before):
        raise UsageError(
            f"DataWorks cannot start on {start:%Y-%m-%d} a run for the business date {business_date}",
            "give a start time of today, or leave the business date out",
        )
    policy = {"Type": "Daily", "StartTime": f"{start:%H:%M:%S}", "EndTime": "23:59:59", "Immediately": False}
    return business_date.isoformat(), {"RunPolicy": policy}
