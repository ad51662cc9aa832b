"""A plan: what a deploy will do, and what stands in its way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from lhmc.deploy.site import Item, Site
from lhmc.model.diagnostic import UsageError
from lhmc.platforms.remote import Unit
from lhmc.review.change import Change


class Options(Struct, frozen=True):
    environment: str | None = None
    select: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    prune: bool = False
    forget: bool = False
    overwrite: bool = False
    publish: bool = True

    def __post_init__(self) -> None:
        if self.prune and self.forget:
            raise UsageError("--prune deletes what --forget leaves running", "use one at a time, with --select")


class Refusal(Struct, frozen=True):
    address: str
    reason: str
    flag: Literal["--prune", "--overwrite"] | None = None
    """What permits it, if anything does."""


@dataclass(frozen=True, eq=False)
class Step:
    """The work on one top-level object, in this order: delete, save, publish. With none, only its record changes."""

    item: Item
    delete: bool = False
    save: bool = False
    publish: bool = False
    running: bool = False
    """The stage already runs what git wants."""
    before: Unit = ()
    after: Unit = ()
    given: Unit = ()
    """The values that lhmc has set or may overwrite, as against the server's own. Those that git lacks are cleared."""
    changes: Sequence[Change] = ()
    """From `before` to `after`, as the user is shown them."""
    edits: Sequence[Change] = ()
    """The console edits that it would undo."""
    unowned: bool = False
    """It would write over an object that differs from git and that lhmc has no record of."""

    @property
    def calls_platform(self) -> bool:
        return self.delete or self.save or self.publish

    @property
    def action(self) -> str:
        if self.delete:
            return "replace" if self.save else "delete"
        if not self.item.source:
            return "forget"
        if not self.before:
            return "create"
        if self.save:
            return "rename" if self.before[0].name != self.after[0].name else "update"
        return "adopt" if self.item.record is None else "publish" if self.publish else "record"


@dataclass
class Plan:
    options: Options
    """With the environment filled in."""
    sites: Sequence[Site]
    steps: Sequence[Step] = ()
    refusals: Sequence[Refusal] = ()
    left_alone: Sequence[Step] = ()
    """What it would take to undo the console edits of objects that git has not changed."""
    notes: list[str] = field(default_factory=list)
