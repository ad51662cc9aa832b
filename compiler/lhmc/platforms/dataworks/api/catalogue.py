"""What a project holds, by name: its objects, data sources and resource groups."""

import re
import unicodedata
from collections.abc import Collection

from lhmc.model.objects import Kind
from lhmc.platforms.dataworks.api.client import Client
from lhmc.platforms.dataworks.api.errors import ApiError
from lhmc.platforms.dataworks.api.replies import Identified, Named, Summary
from lhmc.platforms.remote import Listed

NOUNS: dict[Kind, str] = {
    "workflow": "WorkflowDefinition",
    "node": "Node",
    "resource": "Resource",
    "function": "Function",
}
"""Each kind as the names of the actions spell it."""
SCHEDULED, MANUAL_WORKFLOW, MANUAL_TASK = "DATAWORKS_PROJECT", "DATAWORKS_MANUAL_WORKFLOW", "DATAWORKS_MANUAL_TASK"
# No one call lists them all. Event workflows have no type of their own to ask for.
_PARTS: dict[Kind, tuple[dict[str, str], ...]] = {
    "workflow": ({"Type": "CycleWorkflow"}, {"Type": "ManualWorkflow"}),
    "node": ({"Scene": SCHEDULED}, {"Scene": MANUAL_TASK}),
}
_GROUP_TYPES = ["CommonV2", "ExclusiveScheduler", "ExclusiveDataIntegration"]


class _Groups(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        """The account's shared group is of no type that can be listed."""
        return super().__contains__(name) or bool(re.fullmatch(r"group_\d+", str(name)))


class Catalogue:
    def __init__(self, client: Client, project_id: int) -> None:
        self._client, self._project_id = client, project_id

    def listing(self, kind: Kind, name: str | None = None) -> list[Listed]:
        found = (each for part in _PARTS.get(kind, ({},)) for each in self.summaries(kind, name, **part))
        return list({each.id: Listed(kind, _name(each), each.id, folder_of(each)) for each in found}.values())

    def summaries(self, kind: Kind, name: str | None, **filters: str) -> list[Summary]:
        plural = f"{NOUNS[kind]}s"
        found = self._client.pages(f"List{plural}", plural, Summary, ProjectId=self._project_id, Name=name, **filters)
        # The server's own filter is fuzzy.
        return [each for each in found if name in (None, _name(each))]

    def data_sources(self) -> Collection[str] | None:
        try:
            return {
                each.name
                for key in ("DataSources", "ComputeResources")
                for each in self._client.pages(f"List{key}", key, Named, ProjectId=self._project_id)
            }
        except ApiError:
            return None

    def resource_groups(self) -> Collection[str] | None:
        request = {"ProjectId": self._project_id, "ResourceGroupTypes": _GROUP_TYPES}
        try:
            groups = self._client.pages("ListResourceGroups", "ResourceGroupList", Identified, **request)
        except ApiError:
            return None
        return _Groups(group.id for group in groups)


def folder_of(summary: Summary) -> str:
    return summary.script.path.strip("/").rpartition("/")[0]


def _name(summary: Summary) -> str:
    return unicodedata.normalize("NFC", summary.name)
