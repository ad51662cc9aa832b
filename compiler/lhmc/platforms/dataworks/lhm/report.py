"""The overview report: which of its sheets list workflows and nodes, and what a row says of an object."""

from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec import Struct, structs

from lhmc.model.diagnostic import LhmcError
from lhmc.model.objects import Di, Node, Schedule, Task
from lhmc.model.properties import PROPERTIES
from lhmc.platforms.dataworks.flowspec.commands import DI
from lhmc.platforms.dataworks.flowspec.schedule import canonical_cron
from lhmc.platforms.sheets.cells import read_sheets
from lhmc.platforms.sheets.syntax import cell_text, cell_values, choices
from lhmc.platforms.sheets.tables import EDITABLE, HEADERS, Table, find_tables

T = TypeVar("T", bound=Task)

MAP_A_HEADER = "if the report calls it something else, say so with --header 'ITS HEADER={}'"
_OF_NODES = ("scheduling_type", "rerun_type")
_OF_TOP_LEVEL = ("schedule", "instance_mode")
_OTHER_SHEETS = ("resource", "function", "source", "资源", "函数", "数据源")


class Row(Struct, frozen=True):
    table: Table
    number: int

    def text(self, *names: str) -> str:
        """The first of these columns that has a value."""
        return next(filter(None, (self.table.text(self.number, name) for name in names)), "")

    def place(self, name: str) -> str:
        return self.table.place(self.number, name)

    def editable(self, task: Task) -> list[str]:
        """The columns that say something of this task. An inner node's schedule is its workflow's."""
        is_di = isinstance(task, Node) and task.type == DI
        return [
            name
            for name in EDITABLE
            if name in self.table.columns and hasattr(task, name.partition(".")[0])
            if (task.parent is None or name not in _OF_TOP_LEVEL) and (is_di or not name.startswith("di."))
        ]


class Report(Struct, frozen=True):
    workflows: list[Row] = []
    nodes: list[Row] = []
    notes: list[str] = []


def read_report(file: str, data: bytes, headers: Mapping[str, str]) -> Report:
    report = Report()
    for table in find_tables(file, read_sheets(file, data), (), headers):
        if (rows := _rows_of(table, report)) is None:
            continue
        for needed, other in (("id", "workflow_id"), ("name", "workflow")):
            if needed not in table.columns and (rows is report.nodes or other not in table.columns):
                message = f'{file}: the sheet "{table.sheet}" has no column "{HEADERS[needed][0]}"'
                raise LhmcError(message, MAP_A_HEADER.format(needed))
        rows += [Row(table, number) for number in table.rows]
        expected = [name for name in EDITABLE if (name in _OF_TOP_LEVEL) != (rows is report.nodes)]
        if table.unknown and (
            missing := [
                name for name in expected if rows is report.nodes or name in _OF_TOP_LEVEL if name not in table.columns
            ]
        ):
            unknown = ", ".join(f'"{each}"' for each in table.unknown)
            note = f'{file}: "{table.sheet}" has no column for {", ".join(missing)}, and lhmc does not know {unknown}'
            report.notes.append(f"{note}; {MAP_A_HEADER.format(missing[0])}")
    if not report.workflows and not report.nodes:
        message = f"{file} has no sheet that lists workflows or nodes under headers that lhmc knows"
        raise LhmcError(message, MAP_A_HEADER.format("scheduling_type"))
    return report


def _rows_of(table: Table, report: Report) -> list[Row] | None:
    """Sheet names are not documented, so the columns decide first."""
    title, columns = table.sheet.lower(), table.columns
    named_node = "node" in title or "节点" in title
    if (not named_node and any(word in title for word in _OTHER_SHEETS)) or len(columns) < 2:
        return None
    if named_node or (any(name in columns for name in _OF_NODES) and "datasource" in columns):
        return report.nodes
    if "workflow" in title or "工作流" in title:
        return report.workflows
    if any(name in columns for name in _OF_NODES):
        return report.nodes
    return report.workflows if any(name in columns for name in _OF_TOP_LEVEL) else None


def with_row(task: T, row: Row) -> T:
    """The task with the report's values, which win over everything else in the package."""
    for name in row.editable(task):
        text = row.text(name)
        if text == cell_text(task, name).strip():
            continue
        try:
            for key, value in cell_values(task, name, text).items():
                task = structs.replace(task, **_changed(task, key, value))
        except ValueError as error:
            raise LhmcError(f"{row.place(name)}: {error}") from None
    return task


def _changed(task: Task, name: str, value: Any) -> dict[str, Any]:
    key, _, part = name.partition(".")
    if value is None and (part or choices(key) or key == "schedule"):
        # These cannot be unset: an empty cell leaves them to the job or the FlowSpec.
        return {}
    if part:
        parsed = tuple(value) if isinstance(value, list) else value
        return {key: structs.replace(getattr(task, key) or Di(), **{part: parsed})}
    if key == "schedule":
        was = task.schedule if task.schedule and task.schedule.cron else Schedule("cron")
        if task.schedule and task.schedule.kind != "cron":
            return {}
        return {key: Schedule("manual") if value == "manual" else structs.replace(was, cron=canonical_cron(value))}
    return {key: ({} if key == "parameters" else None) if value is None else PROPERTIES[key].value.parse(value)}
