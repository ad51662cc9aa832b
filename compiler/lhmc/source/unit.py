"""One file for one environment: its objects, with everything settled but their references to others."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct, structs

from lhmc.model import values
from lhmc.model.diagnostic import Diagnostic, KeyPath, Rule, did_you_mean
from lhmc.model.node_type import NodeType, type_key
from lhmc.model.objects import Kind, Object, Schedule, address_in, derive_id, top_address, whole_output
from lhmc.model.properties import PROPERTIES
from lhmc.source import rules
from lhmc.source.blocks import Blocks, overlay
from lhmc.source.fields import CLASSES, LINKED, inherited, parse_fields
from lhmc.source.origin import Layer, Origin
from lhmc.source.settings import Settings, unknown_type
from lhmc.source.templates import Context, TemplateError, Templates, for_templates, is_template, past_limit
from lhmc.source.texts import NotUtf8Error, Scripts
from lhmc.source.tree import MAX_BINARY_BYTES, MissingFileError, UnreadableFileError, nfc
from lhmc.source.yaml import Document
from lhmc.timing.cron import CronError, parse_cron

MAX_NODES_IN_FILE = 100_000
MAX_CODE_IN_FILE = 100 * 2**20
UNKNOWN = NodeType(name="?", command="?", variables="none")
"""Stands in for a type that has an error, so that the node keeps its place in the graph."""


class SourceFile(Struct, frozen=True):
    kind: Kind
    name: str
    folder: str
    document: Document
    data: dict[str, Any]
    broken: frozenset[KeyPath]


class Draft(Struct, gc=False):
    member: Object
    origin: Origin
    data: dict[str, Any] | None
    """Its merged data, if that refers to other objects."""
    linked: tuple[Object, tuple[int, ...]] | None = None
    """What `link` made of it, where that depends on no other file."""


class Unit(Struct):
    drafts: list[Draft] = []
    disabled: list[str] = []
    unreadable: list[str] = []
    """Addresses at or under which there may be objects that could not be made."""
    reads: set[str] = set()
    diagnostics: list[Diagnostic] = []
    broken: set[tuple[str, KeyPath]] = set()


class UnitReader:
    def __init__(self, file: SourceFile, settings: Settings, scripts: Scripts, templates: Templates) -> None:
        self._file = file
        self._settings = settings
        self._scripts = scripts
        self._templates = templates
        self._blocks = Blocks(file.document, settings.platform, templates)
        self._blocks.excuse_undefined = any("vars" in path[:3] for _, path in settings.broken)
        self._blocks.broken.update((file.document.file, path) for path in file.broken)
        self._environment = settings.workspace.environment
        self._unit = Unit(diagnostics=self._blocks.diagnostics, broken=self._blocks.broken)
        self._code = 0

    def read(self) -> Unit:
        file = self._file
        with self._templates.one_file():
            self._expand(file.kind, file.data.get("name", file.name), (), file.data, None, self._settings.context)
        self._unit.drafts.sort(key=lambda draft: draft.member.address.replace("/", "\0"))
        return self._unit

    def _expand(
        self, kind: Kind, name: Any, path: KeyPath, block: dict[str, Any], parent: str | None, context: Context
    ) -> None:
        blocks, environment = self._blocks, self._environment.name
        layers = blocks.layers(path, block, "object", environment)
        if "environments" in block:
            blocks.check_environments(path, block, self._settings.environments)
        if (
            "expand" not in block
            and "overrides" not in block
            and not self._file.broken
            and type(name) is str
            and "{" not in name
        ):
            self._object(kind, nfc(name), layers[-1], layers, parent, context)
            return
        overrides = {nfc(key): (key, value or {}) for key, value in (block.get("overrides") or {}).items()}
        made = []
        for each, item_context in self._items(name, path, block, parent, context):
            made.append(each)
            own = layers
            if each in overrides:
                key, override = overrides[each]
                blocks.check_environments((*path, "overrides", key), override, self._settings.environments)
                special = blocks.layers((*path, "overrides", key), override, "override", environment)
                own = (*special[:-1], *layers[:-1], special[-1], layers[-1])
            self._object(kind, each, layers[-1], own, parent, item_context)
        # A list that comes from a variable may be shorter in this environment than in another.
        if not isinstance(block.get("expand"), str) and not self._unit.unreadable:
            for each in sorted(overrides.keys() - made):
                hint = did_you_mean(each, made, "`overrides` goes with `expand`, and takes the rendered names")
                at = (*path, "overrides", overrides[each][0])
                blocks.report(rules.UNKNOWN_OVERRIDE, at, f'no node "{each}" is made here', hint, key=True)

    def _items(
        self, name: Any, path: KeyPath, block: dict[str, Any], parent: str | None, context: Context
    ) -> Iterator[tuple[str, Context]]:
        """The name and context of each object that a block makes."""
        blocks = self._blocks
        items = blocks.rendered("node", path, {"expand": block.get("expand")}, context).get("expand")
        unsure = (blocks.document.file, (*path, "expand")) in blocks.broken
        if items and len(items) + len(self._unit.drafts) > MAX_NODES_IN_FILE:
            raise self._past_limit((*path, "expand"), f"{MAX_NODES_IN_FILE:,} nodes")
        contexts = [context] if items is None else [{**context, "item": for_templates(item)} for item in items]
        for each in [] if unsure else contexts:
            rendered = blocks.render(path or ("name",), name, each, key=bool(path))
            if rendered is None:
                unsure = True
            elif rendered == "" or isinstance(rendered, dict | list):
                blocks.report(
                    rules.INVALID_VALUE,
                    path,
                    "the name is not text",
                    "use a key of the item, as in {{ item.name }}",
                    key=True,
                )
                unsure = True
            else:
                yield nfc(values.text(rendered)), each
        if unsure:
            self._unit.unreadable.append(parent or self._settings.workspace.name)

    def _object(
        self, kind: Kind, name: str, home: Layer, layers: tuple[Layer, ...], parent: str | None, context: Context
    ) -> None:
        settings, project = self._settings, self._environment.project
        own = self._blocks.data(kind, layers, context)
        node_type = None if kind == "workflow" else self._type(kind, own, layers)
        base = inherited(settings, kind, node_type, top=parent is None)
        data = overlay(base.data, own)
        layers += base.layers
        address = address_in(parent, name) if parent else top_address(settings.workspace.name, kind, name)
        if data.get("enabled") is not None and not values.flag(data["enabled"]):
            self._unit.disabled.append(address)
            return
        fields = dict(base.fields)
        parse_fields(fields, {key: data.get(key) for key in (*own, *(base.data.keys() - data.keys()))}, base.built_in)
        script = self._read_files(fields, data, layers, context)
        if node_type and node_type.datasource_type and fields.get("datasource") and not fields.get("datasource_type"):
            fields["datasource_type"] = node_type.datasource_type
        # The platforms cannot tell nought from none.
        for key in ("delay", "timeout"):
            if fields.get(key) == 0:
                del fields[key]
        if parent is None:
            self._top_level(kind, name, fields, data, layers)
        if "outputs" in fields or "branches" in fields:
            self._whole_outputs(fields)
        pinned = own["id"].get(project) if own.get("id") else None
        member = CLASSES[kind](
            environment=self._environment.name,
            address=address,
            name=name,
            id=derive_id(project, address) if pinned is None else values.text(pinned),
            parent=parent,
            **fields,
        )
        origin = Origin(home, layers, script, "expand" in home.data)
        self._unit.drafts.append(Draft(member, origin, None if data.keys().isdisjoint(LINKED) else data))
        if "nodes" in home.data or self._file.broken:
            self._members(address, home, context)

    def _members(self, address: str, home: Layer, context: Context) -> None:
        path = (*home.path, "nodes")
        for name, block in (home.data.get("nodes") or {}).items():
            self._expand("node", name, (*path, name), block, address, context)
        for broken in self._file.broken:
            if broken[: len(path)] == path and len(broken) <= len(path) + 1:
                whole = broken == path or is_template(str(broken[-1]))
                self._unit.unreadable.append(address if whole else address_in(address, str(broken[-1])))

    def _type(self, kind: Kind, own: dict[str, Any], layers: tuple[Layer, ...]) -> NodeType:
        settings = self._settings
        written = own.get("type", settings.node.data.get("type") if kind == "node" else None)
        node_types = settings.workspace.node_types
        found = None if written is None else node_types.get(written) or node_types.get(type_key(values.text(written)))
        if found and found.kind == kind:
            return found
        layers += settings.node.layers
        if written is None:
            self._missing(layers, "type", f"the {kind} has no `type`", "add one, such as `type: ODPS_SQL`")
        elif found:
            hint = f"move the file to {found.kind}s/"
            self._report(
                rules.UNKNOWN_TYPE, layers, "type", f"{found.name} is a type of {found.kind}, not of {kind}", hint
            )
        elif not settings.is_broken("node_types"):
            self._report(rules.UNKNOWN_TYPE, layers, "type", *unknown_type(values.text(written), node_types))
        self._unit.broken.add((layers[0].document.file, (*layers[0].path, "type")))
        return UNKNOWN

    def _top_level(
        self, kind: Kind, name: str, fields: dict[str, Any], data: dict[str, Any], layers: tuple[Layer, ...]
    ) -> None:
        folder = data.get("folder", self._file.folder)
        fields["folder"] = nfc(values.optional_text(folder) or "").strip("/")
        if kind in ("workflow", "node"):
            # A streaming node has a trigger that lhmc does not model, in place of a schedule.
            trigger = fields.get("flowspec", {}).get("trigger")
            is_raw = data.get("schedule") is None and isinstance(trigger, dict) and "type" in trigger
            schedule = fields["schedule"] = None if is_raw else self._schedule(kind, data.get("schedule"), layers)
            has_outputs = self._settings.platform.name in PROPERTIES["outputs"].wires
            if has_outputs and not (schedule and schedule.kind == "manual"):
                fields["outputs"] = (*fields.get("outputs", ()), f"{self._environment.project}.{name}")

    def _schedule(self, kind: Kind, data: Any, layers: tuple[Layer, ...]) -> Schedule | None:
        platform = self._settings.platform
        if data is None:
            self._missing(
                layers,
                "schedule",
                f"the {kind} has no `schedule`",
                "add `schedule: 00 00 02 * * ?` or `schedule: manual`",
            )
            return None
        try:
            schedule: Schedule = values.SCHEDULE.parse(data)
            if schedule.cron is not None:
                # One that does not parse stays as written, for the rule that reports it.
                with suppress(CronError):
                    return structs.replace(schedule, cron=parse_cron(schedule.cron, platform.cron).wire)
            if schedule.event is None or schedule.event.source in platform.event_sources:
                return schedule
            message = f"the event `{schedule.event.source}` means nothing on {platform.title}"
            self._report(
                rules.UNSUPPORTED_KEY, layers, "schedule", message, f"it has {', '.join(platform.event_sources)}"
            )
        except ValueError as error:
            if not self._is_broken(layers, "schedule"):
                hint = "for example {cron: 00 00 02 * * ?, start: 2027-01-31}"
                self._report(rules.INVALID_VALUE, layers, "schedule", str(error), hint)
        return None

    def _whole_outputs(self, fields: dict[str, Any]) -> None:
        project = self._environment.project
        outputs = {whole_output(project, nfc(each)) for each in fields.get("outputs", ())}
        if "branches" in fields:
            arms = fields["branches"] = tuple(
                structs.replace(arm, output=whole_output(project, nfc(arm.output))) for arm in fields["branches"]
            )
            outputs.update(arm.output for arm in arms)
        fields["outputs"] = tuple(sorted(outputs))

    def _read_files(
        self, fields: dict[str, Any], data: dict[str, Any], layers: tuple[Layer, ...], context: Context
    ) -> str | None:
        """Put the script's text or the file's bytes in `fields`, and return its path."""
        key = "file" if data.get("file") is not None else "script"
        if data.get(key) is None:
            self._count(len(fields.get("code", "")), layers)
            return None
        name = values.text(data[key]).replace("\\", "/")
        layer = layers[0] if key in layers[0].data else next(each for each in layers if key in each.data)
        path = f"{layer.document.file.rpartition('/')[0]}/{name}"
        path = nfc(posixpath.normpath(path) if "./" in path or "//" in path else path)
        self._unit.reads.add(path)
        content: str | bytes
        try:
            if name.startswith("/") or name[1:3] == ":/":
                raise UnreadableFileError("is an absolute path", "write it relative to this file")
            if key == "file":
                content = fields["file"] = self._scripts.tree.read(path, MAX_BINARY_BYTES)
            else:
                is_j2 = name[-3:].lower() == ".j2"
                content = fields["code"] = self._templates.script(path, context) if is_j2 else self._scripts[path]
            self._count(len(content), layers)
        except TemplateError as error:
            self._blocks.failed(error, layer.document, (*layer.path, key))
        except NotUtf8Error as error:
            self._unit.diagnostics.append(error.diagnostic)
            self._unit.broken.add((layer.document.file, (*layer.path, key)))
        except UnreadableFileError as error:
            rule = rules.MISSING_SCRIPT if isinstance(error, MissingFileError) else rules.UNREADABLE_FILE
            self._report(
                rule, layers, key, f'"{name}" {error.message}', error.hint or "the path is relative to this file"
            )
        return path

    def _count(self, code: int, layers: tuple[Layer, ...]) -> None:
        self._code += code
        if self._code > MAX_CODE_IN_FILE:
            raise self._past_limit(layers[0].path, f"{MAX_CODE_IN_FILE // 2**20} MB of code")

    def _past_limit(self, path: KeyPath, limit: str) -> Exception:
        return past_limit(self._file.document.locate(path), f"the file makes more than the limit of {limit}")

    def _is_broken(self, layers: tuple[Layer, ...], key: str) -> bool:
        places = {(layer.document.file, (*layer.path, key)) for layer in layers}
        broken = (*self._unit.broken, *self._settings.broken)
        return any((file, path[: len(at)]) == (name, at) for file, path in broken for name, at in places)

    def _missing(self, layers: tuple[Layer, ...], key: str, message: str, hint: str) -> None:
        if not self._is_broken(layers, key):
            home = next(layer for layer in layers if layer.scope == "object" and not layer.in_environment)
            self._blocks.report(rules.MISSING_KEY, (*home.path, key), message, hint)

    def _report(self, rule: Rule, layers: tuple[Layer, ...], key: str, message: str, hint: str) -> None:
        layer = next(each for each in layers if key in each.data)
        path = (*layer.path, key)
        self._unit.diagnostics.append(Diagnostic(rule, layer.document.locate(path), message, hint))
        self._unit.broken.add((layer.document.file, path))
