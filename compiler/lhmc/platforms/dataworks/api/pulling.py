"""Reading a whole project, and telling which drafts are not what production runs."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from lhmc.model.estate import Estate, Workspace
from lhmc.model.objects import Kind
from lhmc.platforms.base import Export
from lhmc.platforms.dataworks.api.catalogue import Catalogue
from lhmc.platforms.dataworks.api.drafts import Drafts, Fetched, completed
from lhmc.platforms.dataworks.api.errors import ApiError
from lhmc.platforms.dataworks.api.pipelines import Pipelines
from lhmc.platforms.dataworks.flowspec.reader import known_links, read_documents
from lhmc.platforms.remote import Listed, Pulled

READERS = 8
_OTHERS: tuple[Kind, ...] = ("node", "resource", "function")


class Pulling:
    def __init__(self, catalogue: Catalogue, drafts: Drafts, pipelines: Pipelines, workspace: Workspace) -> None:
        self._catalogue, self._drafts, self._pipelines, self._workspace = catalogue, drafts, pipelines, workspace

    def pull(self, wanted: Callable[[Listed], bool], estate: Estate) -> Pulled:
        workflows = self._catalogue.listing("workflow")
        others = [each for kind in _OTHERS for each in self._catalogue.listing(kind)]
        # The listing of nodes has inner ones too, and only their paths tell them apart without a call for each.
        containers = {_path(each) for each in workflows}
        tops = [*workflows, *(each for each in others if each.kind != "node" or not _within(each.folder, containers))]
        chosen = [each for each in tops if wanted(each)]
        with ThreadPoolExecutor(READERS) as pool:
            found = dict(zip(chosen, pool.map(self._drafts.fetch, chosen), strict=True))
            documents = {_label(each): fetched.document for each, fetched in found.items() if fetched}
            reading = read_documents(documents, self._workspace, known_links(self._workspace, estate))
            addresses = {top.id: top.address for top in reading.workspace.top_level}
            read = [(each, fetched) for each, fetched in found.items() if fetched and each.id in addresses]
            published = list(pool.map(lambda pair: self._is_published(*pair), read))
        unpublished = [addresses[each.id] for (each, _), same in zip(read, published, strict=True) if not same]
        return Pulled(
            Export(reading.workspace, [*reading.notes, *(f"{a}: left out: {b}" for a, b in reading.refused.items())]),
            sorted(unpublished),
        )

    def _is_published(self, listed: Listed, draft: Fetched) -> bool:
        """False where that cannot be shown."""
        if listed.kind in ("workflow", "node") and draft.scheduler_id is None:
            return False
        try:
            spec = self._pipelines.published_spec(listed.id)
        except ApiError:
            return False
        if not spec:
            return False
        documents = (draft.document, completed(self._drafts.parse(spec, listed), draft.summary))
        saved, running = (read_documents({"": each}, self._workspace).workspace.objects for each in documents)
        return saved == running


def _path(listed: Listed) -> str:
    return f"{listed.folder}/{listed.name}".lstrip("/")


def _label(listed: Listed) -> str:
    return f"{listed.kind} {_path(listed)}"


def _within(folder: str, containers: set[str]) -> bool:
    parts = folder.split("/")
    return any("/".join(parts[: end + 1]) in containers for end in range(len(parts)))
