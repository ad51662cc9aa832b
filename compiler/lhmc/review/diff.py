"""`lhmc diff`: from revisions to a review."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from lhmc.model.diagnostic import LhmcError
from lhmc.model.estate import Estate
from lhmc.review import partial
from lhmc.review.assess import TITLE, Review
from lhmc.review.change import Change
from lhmc.review.compare import compare, compare_settings
from lhmc.review.narrowing import narrowed
from lhmc.review.problems import problems
from lhmc.review.sides import Sides, sides
from lhmc.review.words import listed


def diff(
    root: Path,
    revisions: Sequence[str] = (),
    *,
    environment: str | None = None,
    patterns: Sequence[str] = (),
    where: Sequence[str] = (),
    at: datetime | None = None,
) -> Review:
    """A head with errors still gets a review, whose `problems` has them. Narrowing never narrows the checks."""
    both = sides(root, revisions)
    before, after = both.base.estate if both.base else Estate(), both.head.estate
    changes, gaps = _changes(both, before, after)
    found = problems(both.base, both.head, changes)
    try:
        changes = narrowed(changes, before, after, environment, patterns, where)
    except LhmcError:
        # What was asked for may be in a file that cannot be read: then that is the error to tell.
        if both.head.loaded.unreadable:
            both.head.require()
        raise
    base, head = both.base_commit, both.head_commit
    first = ["The base has no estate yet, so everything is new."] if not (both.base or both.failure) else []
    compared = f"Compared {base[:7] if base else 'nothing'} with {head[:7] if head else 'the work tree'}."
    return Review(
        changes,
        before,
        after,
        at or both.time,
        TITLE,
        notices=[*gaps, *first],
        footer=[compared] if changes else [],
        extra={"base": base, "head": head},
        problems=found,
        partial=bool(gaps),
    )


def _changes(both: Sides, before: Estate, after: Estate) -> tuple[list[Change], list[str]]:
    """What is sure, and a line on each gap in that."""
    base, head = both.base, both.head
    if both.failure:
        return [], [f"Partial report: the base does not compile ({both.failure.message}), so nothing is compared."]
    unreadable = head.loaded.unreadable | (base.loaded.unreadable if base else set())
    changes = [*compare_settings(before, after), *compare(before, after, unreadable=unreadable)]
    if gaps := list(partial.notices(base, head)):
        changes = list(partial.trusted(changes, base, head))
    if both.head_commit is None and any(each.action == "delete" for each in changes):
        _refuse_sparse_checkout(both)
    return changes, gaps


def _refuse_sparse_checkout(both: Sides) -> None:
    if absent := both.repository.left_out("workspaces"):
        hint = "compare two commits, or check them out with `git sparse-checkout add workspaces`"
        raise LhmcError(f"this sparse checkout lacks {listed(absent)}, so it cannot be compared", hint)
