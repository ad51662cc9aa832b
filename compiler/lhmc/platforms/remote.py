"""The seam between the live commands and a platform's API, in terms of the model.

A deploy works on one top-level object at a time: `read`, `save`, compare, `publish`, and `restore` after a failure.
What to write, in which order, and whether it may be written is decided above this seam.
"""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date, datetime
from typing import Literal, Protocol

from msgspec import Struct

from lhmc.model.diagnostic import LhmcError
from lhmc.model.estate import Estate, Workspace
from lhmc.model.objects import Kind, Object
from lhmc.platforms.base import Export
from lhmc.platforms.pacing import Clock, Pacer

Unit = tuple[Object, ...]
"""A top-level object, then all that is inside it, containers first.

In a unit that was read, addresses are made from the live names, and ids are the platform's (names, where it has no
ids). A link within the unit has its `target`. One that leaves it may have only `output`, the upstream's id or named
output, which the caller resolves. The edge to the root is left out, as everywhere in the model.
"""

Say = Callable[[str], None]
"""Takes a few words on what is happening now, such as a stage's name, for the progress display."""


class AwaitingPersonError(LhmcError):
    """A stage waits for a review or an approval. Nothing has failed, and nothing is finished."""


class NoMoreCallsError(LhmcError):
    """No later call can succeed: the daily cap is reached, or the credentials have expired."""


class Session:
    """What the remotes of one command share: the outside world, the rate limits and the count of calls."""

    def __init__(self, variables: Mapping[str, str], clock: Clock) -> None:
        self.variables = variables
        self.clock = clock
        self.calls = 0
        self._pacers: dict[str, Pacer] = {}
        self._lock = threading.Lock()

    def pacer(self, quota: str, calls_per_second: float) -> Pacer:
        """The one pacer of all who name this quota, such as a region's host."""
        with self._lock:
            return self._pacers.setdefault(quota, Pacer(calls_per_second, self.clock))

    def count(self) -> None:
        """Note one request. Retries count, as they do against the platform's quota."""
        with self._lock:
            self.calls += 1


class Listed(Struct, frozen=True):
    """Enough to find a top-level object on the platform."""

    kind: Kind
    name: str
    id: str
    folder: str = ""


class Write(Struct, frozen=True):
    """One top-level object to save."""

    unit: Unit
    """What is wanted. An object with an id of `live` is that object, perhaps renamed or moved, and has its type.
    Any other is new, and its id is a proposal. What only `live` has is to be removed: that has been permitted."""
    live: Unit | None
    """As just read. None if it does not exist."""
    workspace: Workspace
    estate: Estate
    """These two hold the unit and whatever it links to, with live ids, and may hold nothing else."""
    publishing: bool = False
    """Whether `publish` will follow. Only then may saving touch production."""
    applied: Unit = ()
    """For `save` alone: the values that lhmc has set or may overwrite, with live ids. One that `unit` lacks is to be
    cleared. Any other that `as_stored` takes from `live` is to stay, since the plan showed no change to it."""


class Pulled(Struct, frozen=True):
    export: Export
    unpublished: Sequence[str] = ()
    """Addresses of the top-level objects whose draft is not what production runs."""


class RunRequest(Struct, frozen=True, kw_only=True):
    nodes: Sequence[str] = ()
    """Names of the workflow's own nodes. None of them means all."""
    parameters: Mapping[str, str] = {}
    business_date: date | None = None
    start_at: datetime | None = None
    """With its zone."""
    timeout: float
    """Seconds to wait for the end."""


class NodeRun(Struct, frozen=True):
    name: str
    status: str
    """In the platform's own word."""
    failed: bool = False
    log: str = ""
    """Fetched only for a node that failed."""


class RunResult(Struct, frozen=True):
    instance: str
    succeeded: bool
    nodes: Sequence[NodeRun] = ()


class Remote(Protocol):
    """One workspace in one environment. Methods are called from many threads, never two for one object.

    Every wait is bounded. A failure is an LhmcError that has the request id and no secret.
    """

    has_drafts: bool
    """Whether `save` leaves production as it is."""
    unsettled: Collection[str]
    """Properties to which a `save` that was cut short may leave a value that is neither the old nor the new."""
    when_not_stored: str
    """The hint for an object that reads back otherwise than it was sent."""

    def verify(self) -> None:
        """Fail unless the environment's settings lead to its project. At most one call."""

    def listing(self, kind: Kind, name: str | None = None) -> Sequence[Listed]:
        """The top-level objects of a kind, in any folder: all, or those with exactly this name.

        Nodes may include inner ones, where the platform does not tell them apart without a call for each.
        """

    def read(self, listed: Listed) -> Unit | None:
        """The saved object with this id, whatever it is now called. One call where it exists.

        None only when it is certain that there is no such top-level object: an error is no proof of absence.
        """

    def offline(self, tops: Sequence[Object]) -> Collection[str]:
        """The ids of those that have been taken out of production, where `read` does not show that."""

    def as_stored(self, write: Write) -> Unit:
        """`write.unit` as `read` would give it after a faithful save. No call.

        What the server fills in, rewrites or never returns is taken from `write.live`, so that any property that
        still differs from `write.live` is a real difference. Addresses, ids and links stay those of `write.unit`.
        """

    def names(self, key: Literal["datasource", "resource_group"]) -> Collection[str] | None:
        """The values that this property can have. None where the account may not list them."""

    def save(self, write: Write, say: Say) -> Unit:
        """Create or update the object, with its name, folder and scripts, and never twice after a lost reply.

        Returns it freshly read from the platform, as `read` will give it once it is published.
        """

    def publish(self, unit: Unit, resume: bool, say: Say) -> None:
        """Make the environment's stage run the saved object. Returning means that it does.

        With `resume`, nothing was saved since an earlier try, which may still be under way or have been approved.
        """

    def restore(self, before: Unit) -> None:
        """After a failed save or publish, have production run what it ran before. With drafts it already does."""

    def delete(self, unit: Unit, say: Say) -> None:
        """Take the object offline if it is not, then delete it."""

    def pull(self, wanted: Callable[[Listed], bool]) -> Pulled:
        """Read every wanted top-level object, with the links between them resolved, as `Platform.read` does."""

    def run(self, unit: Unit, request: RunRequest, say: Say) -> RunResult:
        """Start a published object once, never twice, and wait. What the platform cannot do is a UsageError."""


Connect = Callable[[Workspace, Estate, Session], Remote]
"""Makes no call, and fails at once without credentials, settings or the SDK. The workspace may have no objects."""
