"""The parts of DataWorks' replies that lhmc reads. The SDK checks no field and coerces no type."""

from msgspec import Struct, field


class Reply(Struct, rename="pascal", kw_only=True):
    pass


class Identified(Reply, kw_only=True):
    raw_id: int | str = field(name="Id")

    @property
    def id(self) -> str:
        """Documented as a string; the server has sent 19-digit numbers."""
        return str(self.raw_id)


class Project(Identified, kw_only=True):
    name: str
    dev_environment_enabled: bool = False
    status: str = "Available"


class Named(Reply):
    name: str = ""


class Script(Reply):
    path: str = ""


class Summary(Identified, kw_only=True):
    name: str
    description: str = ""
    script: Script = field(default_factory=Script)


class Saved(Identified, kw_only=True):
    spec: str
    modify_time: int = 0
    workflow_id: int | None = None
    task_id: int | None = None
    """Like `workflow_id`, the scheduler's id: there once the object has been published."""


class Job(Reply):
    """`Completed` is left out: it is the string "False" in one reply and a boolean in another."""

    id: int | str = ""
    status: str = ""
    response: int | str = ""
    error: str = ""


class Stage(Reply):
    code: str
    status: str
    step: int
    type: str = ""
    name: str = ""
    message: str = ""


class Pipeline(Identified, kw_only=True):
    status: str
    description: str = ""
    message: str = ""
    create_time: int = 0
    stages: list[Stage] = []


class PipelineItem(Identified, kw_only=True):
    status: str = ""
    spec: str = ""
    message: str = ""


class Task(Reply):
    id: int
    name: str
    workflow_id: int | None = None


class Scheduled(Reply):
    tasks: list[Task] = []


class Launch(Reply):
    status: str
    failure_message: str = ""
    workflow_instance_ids: list[int] = []


class Instance(Reply):
    status: str
    biz_date: int


class TaskInstance(Reply):
    id: int
    task_name: str
    status: str
