"""`--env`, `--select` and `--where` for changes, whose objects may be on either side."""

from collections.abc import Sequence

from lhmc.model.diagnostic import LhmcError, UsageError, did_you_mean
from lhmc.model.estate import Estate
from lhmc.model.objects import Ref
from lhmc.model.selection import select, with_members
from lhmc.review.change import Change


def narrowed(
    changes: Sequence[Change],
    before: Estate,
    after: Estate,
    environment: str | None,
    patterns: Sequence[str],
    where: Sequence[str],
) -> list[Change]:
    """A selected workflow brings its nodes, and a selected object the settings of its workspace."""
    known = sorted({*before.environments, *after.environments})
    if environment is not None and environment not in known:
        hint = did_you_mean(environment, known, f"there are {', '.join(known)}")
        raise UsageError(f'there is no environment "{environment}"', hint)
    changes = [each for each in changes if environment in (None, each.environment)]
    choices = (
        [set().union(*(_matching((after, before), environment, [each], ()) for each in patterns))] if patterns else []
    )
    if where:
        choices.append(_matching((after, before), environment, (), where))
    if not choices:
        return changes
    chosen = set.intersection(*choices)
    chosen |= {(name, address.partition("/")[0]) for name, address in chosen}
    return [each for each in changes if each.ref in chosen or (each.before and each.before.ref in chosen)]


def _matching(
    sides: Sequence[Estate], environment: str | None, patterns: Sequence[str], where: Sequence[str]
) -> set[Ref]:
    """Matching nothing is an error only if that is so on both sides."""
    refs: set[Ref] = set()
    failures = []
    for estate in sides:
        try:
            selected = select(estate, environment, patterns, where)
        except LhmcError as error:
            failures.append(error)
        else:
            refs.update(each.ref for each in (with_members(estate, selected) if patterns else selected))
    if not refs:
        raise failures[0]
    return refs
