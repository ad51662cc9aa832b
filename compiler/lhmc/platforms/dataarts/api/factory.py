"""Jobs, scripts and resources by name. Each write is safe to repeat, and is settled even when its reply is lost."""

from lhmc.model.diagnostic import LhmcError
from lhmc.platforms.dataarts.api.client import JOB_EXISTS, NO_JOB, NO_SCRIPT, SCRIPT_EXISTS, Client, RefusedError
from lhmc.platforms.fields import Document
from lhmc.platforms.pacing import Backoff, Clock

SETTLE_SECONDS = 60
STOPPED, STOPPING = "STOPPED", "STOPPING"
RUNNING = ("SCHEDULING", "STARTING", "NORMAL")
"""The first is a batch job's status, the others a real-time job's."""


class Factory:
    def __init__(self, client: Client, clock: Clock) -> None:
        self._client, self._clock = client, clock

    def jobs(self, name: str | None = None) -> list[Document]:
        """Summaries of both kinds of job. The service's filter also finds names that merely contain `name`."""
        if name is None:
            return [job for kind in ("BATCH", "REAL_TIME") for job in self._client.pages("jobs", jobType=kind)]
        for kind in ("BATCH", "REAL_TIME"):
            if found := [job for job in self._client.pages("jobs", jobType=kind, jobName=name) if job["name"] == name]:
                return found
        return []

    def status(self, name: str) -> str:
        found = self.jobs(name)
        if not found or not isinstance(found[0].get("status"), str):
            raise LhmcError(f'the list of jobs gives no status for "{name}"', "try again")
        return str(found[0]["status"])

    def job(self, name: str) -> Document | None:
        job = self._client.get("jobs", name, absent=NO_JOB)
        # The manual's example of this reply has no folder. The list has it.
        if job is not None and not job.get("directory"):
            job["directory"] = next((each.get("path") for each in self.jobs(name)), None) or "/"
        return job

    def versions(self, name: str) -> list[Document | None]:
        """The job as last saved, and as last submitted. The second is what a start schedules."""
        return [self._client.get("jobs", name, absent=NO_JOB, getJobSubmitVersion=each) for each in ("false", "true")]

    def idle_upstreams(self, job: Document) -> list[str]:
        """The jobs that `job` waits for and that are not scheduling, as far as this account can see them."""
        waits_for = job["schedule"].get("cron", {}).get("dependJobs", {})
        upstreams = [(self, name) for name in waits_for.get("jobs", ())]
        upstreams += [
            (Factory(self._client.within(each["workSpaceId"]), self._clock), each["jobName"])
            for each in waits_for.get("otherWorkSpaceJobs", ())
            if isinstance(each, dict) and each.get("workSpaceId") and each.get("jobName")
        ]
        idle = []
        for there, name in upstreams:
            try:
                if not any(each.get("status") in RUNNING for each in there.jobs(name)):
                    idle.append(name)
            except RefusedError:
                if there is self:
                    raise
        return idle

    def script(self, name: str) -> Document | None:
        return self._client.get("scripts", name, absent=NO_SCRIPT)

    def create_job(self, job: Document) -> None:
        def attempt(again: bool) -> None:
            try:
                self._client.send("POST", ("jobs",), job)
            except RefusedError as error:
                if not (again and error.code == JOB_EXISTS):
                    raise

        self._client.converge(attempt)

    def create_script(self, script: Document) -> None:
        try:
            self._client.converge(lambda _: self._client.send("POST", ("scripts",), script))
        except RefusedError as error:
            # Our own earlier try, or that of another job that shares the script.
            if error.code != SCRIPT_EXISTS:
                raise
            self.update("scripts", script["name"], script)

    def update(self, kind: str, key: str, document: Document) -> None:
        self._client.converge(lambda _: self._client.send("PUT", (kind, key), document))

    def delete(self, kind: str, name: str) -> None:
        try:
            self._client.converge(lambda _: self._client.send("DELETE", (kind, name)))
        except RefusedError as error:
            if error.code != {"jobs": NO_JOB, "scripts": NO_SCRIPT}[kind]:
                raise

    def stop(self, name: str) -> None:
        self._switch(name, "stop", until=(STOPPED,))

    def start(self, name: str) -> None:
        if (status := self.status(name)) not in RUNNING:
            # This API cannot resume a job that was paused in the console.
            if status != STOPPED:
                self.stop(name)
            self._switch(name, "start", until=RUNNING)

    def _switch(self, name: str, action: str, until: tuple[str, ...]) -> None:
        """Whether the status changes at once is not documented. A job that stopped late would never be started."""

        def attempt(_: bool) -> None:
            if self.status(name) not in (*until, STOPPING):
                self._client.send("POST", ("jobs", name, action), {} if action == "start" else None)

        self._client.converge(attempt)
        for _ in Backoff(first=0.5, longest=5, limit=SETTLE_SECONDS).attempts(self._clock):
            if (status := self.status(name)) in until:
                return
        message = f'"{name}" is still {status}, {SETTLE_SECONDS} seconds after DataArts agreed to {action} it'
        raise LhmcError(message, "look at it in the console, then deploy again")

    def resources(self, name: str | None = None) -> list[Document]:
        return [each for each in self._client.pages("resources") if name in (None, each["name"])]

    def save_resource(self, resource: Document) -> None:
        def attempt(_: bool) -> None:
            found = self.resources(resource["name"])
            method, path = ("PUT", ("resources", _resource_id(found[0]))) if found else ("POST", ("resources",))
            self._client.send(method, path, resource)

        self._client.converge(attempt)

    def delete_resource(self, name: str) -> None:
        def attempt(_: bool) -> None:
            for found in self.resources(name):
                self._client.send("DELETE", ("resources", _resource_id(found)))

        self._client.converge(attempt)


def _resource_id(resource: Document) -> str:
    if not (found := resource.get("id")):
        raise LhmcError(f'the list of resources gives no id for "{resource["name"]}"', "change it in the console")
    return str(found)
