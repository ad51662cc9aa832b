"""One difference between two estates."""

from typing import Any, Literal

from msgspec import Struct

from lhmc.model.objects import Kind, Object, Ref

Action = Literal["create", "update", "rename", "replace", "delete"]


class PropertyChange(Struct, frozen=True, gc=False):
    """Effective values, as YAML or JSON would hold them. None is no value."""

    name: str
    """A key of `model.properties`, dotted for a part of one; or what identifies the object, such as `name`."""
    before: Any
    after: Any

    @property
    def key(self) -> str:
        return self.name.partition(".")[0]


class Change(Struct, frozen=True, gc=False):
    action: Action
    environment: str
    address: str
    """The address that it has afterwards, unless it is deleted."""
    kind: Kind | Literal["workspace"]
    properties: tuple[PropertyChange, ...] = ()
    before: Object | None = None
    after: Object | None = None
    notes: tuple[str, ...] = ()
    """What the caller knows besides, such as "edited in the console". Every format shows them."""
    source: Literal["git", "console"] | None = None
    """Who made the difference, where one side is a live platform."""

    @property
    def ref(self) -> Ref:
        return (self.environment, self.address)

    @property
    def container(self) -> Ref:
        """The workflow or loop that holds it. Without one, the address is empty."""
        return (self.environment, (self.subject and self.subject.parent) or "")

    @property
    def subject(self) -> Object | None:
        """The object as it will be, or as it last was. A workspace's own settings have none."""
        return self.after or self.before
