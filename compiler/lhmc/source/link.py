"""Resolving references, once every object of every workspace is known."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec import structs

from lhmc.model import values
from lhmc.model.diagnostic import KeyPath, Rule
from lhmc.model.objects import Dependency, Join, JoinCondition, Object, Ref, Task, Variable, whole_output
from lhmc.model.problem import Problem
from lhmc.model.selection import is_glob, matcher
from lhmc.source import rules, suggestions
from lhmc.source.fields import LINKED
from lhmc.source.schema import GAP
from lhmc.source.settings import Settings
from lhmc.source.tree import nfc
from lhmc.source.unit import Draft

MAX_GLOB_EDGES = 1_000_000
MAX_SUGGESTIONS = 100
"""Each suggestion searches the estate, so the thousandth error gets a plainer hint."""


@dataclass
class Scope:
    """One workspace in one environment, before its references are resolved."""

    settings: Settings
    objects: dict[str, Object] = field(default_factory=dict)
    disabled: set[str] = field(default_factory=set)

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for address in self.objects:
            children.setdefault(address.rpartition("/")[0], []).append(address)
        return children


class UnresolvedError(Exception):
    """With no rule, it follows from an error that is already reported."""

    def __init__(self, rule: Rule | None = None, message: str = "", hint: str | Callable[[], str] = "") -> None:
        self.rule, self.message, self.hint = rule, message, hint


def absolute(owner: str, written: str) -> str:
    """The address, or glob, that a reference means when the object at `owner` has it."""
    base = owner.partition("/")[0] if written.startswith("/") else owner.rpartition("/")[0]
    return posixpath.normpath(f"/{'' if written.startswith('//') else base}/{nfc(written)}").strip("/")


def at_or_under(address: str, addresses: set[str]) -> bool:
    while address and address not in addresses:
        address = address.rpartition("/")[0]
    return bool(address)


class Linker:
    def __init__(self, scopes: Iterable[Scope], unreadable: set[str], *, outputs_unsure: bool) -> None:
        self._scopes = {
            (each.settings.workspace.environment.name, each.settings.workspace.name): each for each in scopes
        }
        self._unreadable = unreadable
        self._outputs_unsure = outputs_unsure or bool(unreadable)
        self._globs: dict[Ref, list[Object]] = {}
        self._glob_edges = 0
        self.problems: list[Problem] = []
        """Their paths count the entries of `depends_on` as written."""
        self.entries: dict[Ref, tuple[int, ...]] = {}

    def link(self, draft: Draft, scope: Scope) -> Object:
        """The object with its references filled in."""
        if draft.data is None:
            return draft.member
        member, positions = (
            draft.linked or self._to_siblings(draft, draft.data, scope) or self._link(draft.member, draft.data)
        )
        if len(positions) > 1 or any(positions):
            self.entries[member.environment, member.address] = positions
        return member

    @staticmethod
    def _to_siblings(draft: Draft, data: Mapping[str, Any], scope: Scope) -> tuple[Object, tuple[int, ...]] | None:
        """Most nodes only name their siblings, which takes little work, and holds as long as their file does."""
        member, found = draft.member, {}
        if member.parent is None or not data.keys().isdisjoint(LINKED[1:]):
            return None
        for position, entry in enumerate(data["depends_on"] or ()):
            if type(entry) is not str or (address := f"{member.parent}/{entry}") not in scope.objects:
                return None
            found[address] = position
        addresses = sorted(found)
        links = tuple([Dependency((member.environment, address)) for address in addresses])
        draft.linked = structs.replace(member, depends_on=links), tuple([found[address] for address in addresses])
        return draft.linked

    def _link(self, member: Object, data: Mapping[str, Any]) -> tuple[Object, tuple[int, ...]]:
        found = self._dependencies(member, data.get("depends_on") or [])
        linked: dict[str, Any] = {"depends_on": tuple(found)}
        for key in ("inputs", "provides"):
            if data.get(key):
                named = ((name, each) for name, each in sorted(data[key].items()) if each is not None)
                linked[key] = {name: self._variable(member, (key, name), each) for name, each in named}
        if data.get("join") is not None:
            linked["join"] = self._join(member, data["join"])
        if data.get("calls"):
            linked["calls"] = self._one(member, ("calls",), {"node": data["calls"]})
        return structs.replace(member, **linked), tuple(found.values())

    def resolve(self, member: Object, entry: Any) -> list[Dependency]:
        """What one rendered entry of the object's `depends_on` means. Raises UnresolvedError."""
        scope = self._scopes[member.environment, member.workspace]
        if not isinstance(entry, dict):
            return self._by_address(member, scope, values.text(entry))
        if "previous_cycle" in entry:
            if len(entry) > 1:
                raise UnresolvedError(
                    rules.MISPLACED_KEY, "`previous_cycle` stands alone", "make it an entry of its own"
                )
            return [Dependency(cycle=entry["previous_cycle"].lower())]
        when, otherwise = values.optional_text(entry.get("when")), entry.get("otherwise")
        platform = scope.settings.platform
        if (when or otherwise) and not platform.has_conditions:
            message = f"a condition on a dependency means nothing on {platform.title}"
            raise UnresolvedError(rules.UNSUPPORTED_KEY, message, "use a branch node")
        if otherwise and not when:
            raise UnresolvedError(rules.MISPLACED_KEY, "`otherwise` has no `when`", "add the condition, in quotes")
        if "node" in entry:
            found = self._by_address(member, scope, values.text(entry["node"]))
        else:
            found = [self._by_output(scope, nfc(values.text(entry["output"])))]
        cycle = (entry.get("cycle") or "same").lower()
        otherwise = when and (otherwise or "skip_all").lower()
        return [
            Dependency(cycle="self")
            if cycle == "previous" and each.target == member.ref
            else structs.replace(each, cycle=cycle, when=when, otherwise=otherwise)
            for each in found
        ]

    def _dependencies(self, member: Object, entries: list[Any]) -> dict[Dependency, int]:
        """In the model's order, each with the position of the entry that made it."""
        found: dict[Dependency, int] = {}
        for position, entry in enumerate(entries):
            for each in self._attempt(member, ("depends_on", position), entry):
                found.setdefault(each, position)
        settings = self._scopes[member.environment, member.workspace].settings
        root = settings.platform.root_output(settings.workspace.environment.project)
        return {
            each: found[each] for each in without_needless_root(sorted(found, key=Dependency.sort_key), root, member)
        }

    def _attempt(self, member: Object, path: KeyPath, entry: Any) -> list[Dependency]:
        try:
            return [] if entry == GAP else self.resolve(member, entry)
        except UnresolvedError as error:
            if error.rule:
                hint = error.hint
                if callable(hint):
                    hint = hint() if len(self.problems) < MAX_SUGGESTIONS else "correct the name"
                inner = [key for key in ("node", "output") if isinstance(entry, dict) and key in entry]
                about_name = error.rule not in (rules.MISPLACED_KEY, rules.UNSUPPORTED_KEY)
                self.problems.append(
                    Problem(error.rule, member, (*path, *inner) if about_name else path, error.message, hint)
                )
            return []

    def _one(self, member: Object, path: KeyPath, data: dict[str, Any]) -> Dependency | None:
        found = self._attempt(member, path, {key: data[key] for key in ("node", "output") if key in data})
        if len(found) > 1:
            self.problems.append(Problem(rules.INVALID_VALUE, member, path, "this matches several objects", "name one"))
        return found[0] if found else None

    def _variable(self, member: Object, path: KeyPath, data: Any) -> Variable:
        if not isinstance(data, dict):
            return Variable(values.text(data))
        return Variable(
            value=None if data.get("value") is None else values.text(data["value"]),
            constant=values.flag(data.get("constant") or False),
            upstream=self._one(member, path, data) if "node" in data or "output" in data else None,
            variable=values.text(data.get("variable", "outputs")),
            description=values.optional_text(data.get("description")),
        )

    def _join(self, member: Object, data: dict[str, Any]) -> Join:
        conditions = tuple(
            JoinCondition(
                upstream,
                values.WORDS.parse(each.get("status") or ["succeeded"]),
                "or" if (each.get("operator") or "").lower() == "or" else "and",
            )
            for at, each in enumerate(data.get("conditions") or ())
            if (upstream := self._one(member, ("join", "conditions", at), each))
        )
        return Join(conditions, "failed" if (data.get("result") or "").lower() == "failed" else "succeeded")

    def _by_address(self, member: Object, scope: Scope, written: str) -> list[Dependency]:
        address = absolute(member.address, written)
        name = address.partition("/")[0]
        environment = (
            member.environment if name == member.workspace else scope.settings.workspace.environment.linked(name)
        )
        there = self._scopes.get((environment, name))
        if there is None:
            if name in self._unreadable:
                raise UnresolvedError
            raise UnresolvedError(rules.UNKNOWN_UPSTREAM, *suggestions.no_workspace(name, environment, self._scopes))
        if address in there.objects or not is_glob(address):
            targets = [there.objects[address]] if address in there.objects else []
        else:
            targets = [each for each in self._matching(there, environment, address) if each.ref != member.ref]
        if not (targets := [each for each in targets if isinstance(each, Task)]):
            raise self._not_found(member, there, address, written)
        return [self._edge(scope, there, each) for each in targets if isinstance(each, Task)]

    def _matching(self, scope: Scope, environment: str, glob: str) -> list[Object]:
        if (environment, glob) not in self._globs:
            parent = glob.rpartition("/")[0]
            pool = scope.objects if is_glob(parent) or "**" in glob else scope.children.get(parent, ())
            self._globs[environment, glob] = [scope.objects[each] for each in filter(matcher(glob), pool)]
        self._glob_edges += len(self._globs[environment, glob])
        if self._glob_edges > MAX_GLOB_EDGES:
            message = f"globs make more than the limit of {MAX_GLOB_EDGES:,} dependencies"
            raise UnresolvedError(rules.PAST_LIMIT, message, "put a VIRTUAL node between the two groups")
        return self._globs[environment, glob]

    def _not_found(self, member: Object, scope: Scope, address: str, written: str) -> UnresolvedError:
        if at_or_under(address, self._unreadable) or (is_glob(address) and self._unreadable):
            return UnresolvedError()
        if at_or_under(address, scope.disabled) or (is_glob(address) and any(map(matcher(address), scope.disabled))):
            message = f'"{written}" is not enabled in {scope.settings.workspace.environment.name}'
            hint = "disable this too, or give it another `depends_on` in its `environments` block"
            return UnresolvedError(rules.DISABLED_UPSTREAM, message, hint)
        message = suggestions.no_object(address, scope.objects)
        return UnresolvedError(
            rules.UNKNOWN_UPSTREAM, message, lambda: suggestions.address(member, address, scope.objects)
        )

    @staticmethod
    def _edge(here: Scope, there: Scope, target: Task) -> Dependency:
        platform, project = here.settings.platform, there.settings.workspace.environment.project
        if there.settings.platform is not platform:
            message = (
                f'"{target.address}" is on {there.settings.platform.title}, which {platform.title} cannot wait for'
            )
            raise UnresolvedError(rules.UNREACHABLE_UPSTREAM, message, "remove the dependency")
        # Ids mean nothing in another project, so the edge needs a name. A manual workflow's error is another rule's.
        if there is here or platform.root_output(project) is None or not (target.outputs or target.parent):
            return Dependency(target.ref)
        if not target.outputs:
            message = f'"{target.address}" has no output that another workspace could depend on'
            raise UnresolvedError(rules.UNREACHABLE_UPSTREAM, message, f"add `outputs: [{target.name}]` to it")
        own = f"{project}.{target.name}"
        return Dependency(target.ref, own if own in target.outputs else target.outputs[0])

    @cached_property
    def _producers(self) -> dict[str, list[Task]]:
        producers: dict[str, list[Task]] = {}
        for scope in self._scopes.values():
            for member in scope.objects.values():
                for output in member.outputs if isinstance(member, Task) else ():
                    producers.setdefault(output, []).append(member)  # type: ignore[arg-type]
        return producers

    def _by_output(self, scope: Scope, written: str) -> Dependency:
        workspace = scope.settings.workspace
        environment = workspace.environment
        root = scope.settings.platform.root_output(environment.project)
        if root is None:
            message = f"outputs mean nothing on {scope.settings.platform.title}"
            raise UnresolvedError(rules.UNSUPPORTED_KEY, message, "name the upstream by its address")
        is_whole = written in workspace.external_outputs or written.lower() == root.lower()
        output = written if is_whole else whole_output(environment.project, written)
        # Another environment of this same workspace is never meant: dev would wait for production.
        producers = [
            each
            for each in self._producers.get(output, ())
            if each.workspace != workspace.name or each.environment == environment.name
        ]
        if producers:
            best = max(
                producers, key=lambda each: each.environment in (environment.name, environment.linked(each.workspace))
            )
            return Dependency(best.ref, output)
        if is_whole or output in workspace.external_outputs:
            return Dependency(None, output)
        if self._outputs_unsure or scope.settings.is_broken("external_outputs"):
            raise UnresolvedError
        message = f'nothing has the output "{output}"'
        raise UnresolvedError(
            rules.UNKNOWN_UPSTREAM,
            message,
            lambda: suggestions.output(output, workspace, scope.objects, self._producers),
        )


def without_needless_root(links: list[Dependency], root: str | None, member: Object) -> list[Dependency]:
    """The root as the only same-cycle upstream is what the writer adds anyway."""
    rest = [each for each in links if each != Dependency(None, root)]
    return (
        rest
        if root and isinstance(member, Task) and structs.replace(member, depends_on=tuple(rest)).needs_root
        else links
    )
