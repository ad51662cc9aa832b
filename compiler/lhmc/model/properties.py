"""The one table of properties: YAML key, kind of value, wording, sheet column and each platform's wire field.

A new property needs a schema entry, a field in `objects` and a row here. Loading, checks of range, the package, import,
diff, `show`, `set` and sheets all read this table.
"""

from typing import Any, Literal

from msgspec import Struct

from lhmc.model import values as v
from lhmc.model.objects import Kind, Object

OWN = "*"
"""In place of a wire path: the platform's writer and reader handle this property themselves."""

Concern = Literal["runs", "data", "operation", "note"]
"""What a change can do, gravest first: when or whether things run, what they touch, how they are run, nothing."""


class Wire(Struct, frozen=True):
    """A property on one platform. With no path for a kind of object, the key means nothing there."""

    node: str | None = None
    """A dotted path within the node's document, or OWN. Resources and functions use it too."""
    workflow: str | None = None
    default: Any = None
    """The effective value where nobody sets one."""
    names: dict[str, str] = {}
    """The wire's spelling of each value of an enum."""
    unit: float = 1
    """Wire units in one of the model's."""
    as_text: bool = False
    """A number that the wire wants as a string."""
    limits: tuple[int, int] | None = None

    def path(self, kind: Kind) -> str | None:
        return self.workflow if kind == "workflow" else self.node

    def encode(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.names.get(value, value)
        amount = v.number(round(value * self.unit, 9))
        return str(amount) if self.as_text else amount

    def decode(self, value: Any, kind: v.Value) -> Any:
        """Raises ValueError for what the wire should not hold."""
        if value is None or value == "":
            return None
        if self.names:
            known = {wire.lower(): name for name, wire in self.names.items()}
            if str(value).lower() not in known:
                raise ValueError(f'"{value}" is none of {", ".join(self.names.values())}')
            return known[str(value).lower()]
        return round(float(value) / self.unit) if kind is v.DURATION else kind.parse(value)


class Property(Struct, frozen=True):
    key: str
    value: v.Value
    label: str
    concern: Concern | None
    """None for what never reaches the platform, and so is no change."""
    wires: dict[str, Wire]
    """By platform."""
    columns: dict[str, tuple[str, ...]] = {}
    """Its headers in LHM's report, by dotted name: the English one, the Chinese one, and other spellings."""


def _on(dataworks: Wire | None = None, dataarts: Wire | None = None) -> dict[str, Wire]:
    return {name: wire for name, wire in (("dataworks", dataworks), ("dataarts", dataarts)) if wire}


_BOTH, _NODE, _WORKFLOW = Wire(OWN, OWN), Wire(OWN), Wire(None, OWN)
_RECURRENCE = {"NORMAL": "Normal", "PAUSE": "Pause", "SKIP": "Skip"}
_RERUN = {"ALL_ALLOWED": "Allowed", "FAILURE_ALLOWED": "FailureAllowed", "ALL_DENIED": "Denied"}
_INSTANCE_MODE = {"T_PLUS_1": "T+1", "IMMEDIATELY": "Immediately"}
_FAILURE = {name: name for name in ("FAIL", "FAIL_CHILD", "IGNORE", "SUSPEND")}

# In the order in which a person would write them, which is the order of import, show and sheets.
# fmt: off
_TABLE = (
    Property("type", v.TEXT, "type", "runs", _on(_NODE, _NODE)),
    Property("description", v.TEXT, "description", "note", _on(Wire("description", "description"), _WORKFLOW),
             {"description": ("Description", "备注", "Notes")}),
    Property("owner", v.TEXT, "owner", "note", _on(Wire("owner", "owner"), Wire(None, "basicConfig.owner")),
             {"owner": ("Owner", "责任人")}),
    Property("schedule", v.SCHEDULE, "schedule", "runs", _on(_BOTH, _WORKFLOW),
             {"schedule": ("Scheduling information (cron expression)", "调度信息")}),
    Property("timezone", v.TEXT, "time zone", "runs", _on(_BOTH, _WORKFLOW)),
    Property("instance_mode", v.ENUM, "instance mode", "operation",
             _on(Wire("instanceMode", "strategy.instanceMode", "T_PLUS_1", _INSTANCE_MODE)),
             {"instance_mode": ("Instance generation mode", "实例生成方式")}),
    Property("code", v.CODE, "script", "data", _on(_NODE, _NODE)),
    Property("language", v.TEXT, "language", "data", _on(Wire("script.language"))),
    Property("file", v.BYTES, "file", "data", _on(_NODE)),
    Property("url", v.TEXT, "download address", "data", _on(_NODE, _NODE)),
    Property("class_name", v.TEXT, "class", "data", _on(_NODE)),
    Property("resources", v.NAMES, "resources", "data", _on(_NODE)),
    Property("datasource", v.TEXT, "data source", "data", _on(Wire("datasource.name"), _NODE),
             {"datasource": ("Related data sources", "相关数据源")}),
    Property("datasource_type", v.TEXT, "data source type", "data", _on(Wire("datasource.type"))),
    Property("di", v.DI, "data integration", "data", _on(_NODE),
             {"di.resource_group": ("Data integration resource group (DI only)", "数据集成资源组"),
              "di.cu": ("Data integration CU (DI only)", "数据集成CU")}),
    Property("kafka", v.KAFKA, "Kafka message", "runs", _on(None, _NODE)),
    Property("properties", v.TEXT_MAP, "property", "data", _on(None, _NODE)),
    Property("parameters", v.PARAMETERS, "parameter", "data", _on(_BOTH, _BOTH),
             {"parameters": ("Scheduling parameters", "调度参数")}),
    Property("depends_on", v.DEPENDENCIES, "dependencies", "runs", _on(_BOTH, _BOTH)),
    Property("outputs", v.NAMES, "outputs", "runs", _on(_BOTH)),
    Property("inputs", v.VARIABLES, "input variable", "data", _on(_NODE)),
    Property("provides", v.VARIABLES, "provided variable", "data", _on(_NODE)),
    Property("branches", v.BRANCHES, "branches", "runs", _on(_NODE)),
    Property("join", v.JOIN, "join", "runs", _on(_NODE)),
    Property("max_iterations", v.INTEGER, "most iterations", "runs", _on(_NODE)),
    Property("parallelism", v.INTEGER, "parallel iterations", "operation", _on(_NODE)),
    Property("calls", v.DEPENDENCY, "called workflow", "runs", _on(_NODE)),
    Property("scheduling_type", v.ENUM, "scheduling type", "runs",
             _on(Wire("recurrence", "strategy.recurrenceType", "NORMAL", _RECURRENCE), Wire(None, OWN, "NORMAL")),
             {"scheduling_type": ("Scheduling type", "调度类型")}),
    Property("rerun_type", v.ENUM, "rerun type", "operation",
             _on(Wire("rerunMode", "strategy.rerunMode", "ALL_ALLOWED", _RERUN)),
             {"rerun_type": ("Rerun type", "重跑类型")}),
    Property("failure_policy", v.ENUM, "failure policy", "runs", _on(None, Wire("failPolicy", None, "FAIL", _FAILURE))),
    Property("retries", v.INTEGER, "retries", "operation",
             _on(Wire("rerunTimes", "strategy.rerunTimes", 0, limits=(0, 10)),
                 Wire("retryTimes", None, 0, limits=(0, 5)))),
    Property("retry_interval", v.DURATION, "retry interval", "operation",
             _on(Wire("rerunInterval", "strategy.rerunInterval", 180, unit=1000, limits=(60, 1800)),
                 Wire("retryInterval", None, 120, limits=(5, 120)))),
    Property("timeout", v.DURATION, "timeout", "operation",
             _on(Wire(OWN, OWN, limits=(60, 168 * 3600)),
                 Wire("maxExecutionTime", "basicConfig.instanceTimeout", unit=1 / 60, limits=(300, 24 * 3600)))),
    Property("delay", v.DURATION, "delay", "runs", _on(_NODE)),
    Property("priority", v.INTEGER, "priority", "operation",
             _on(Wire("priority", "strategy.priority", limits=(1, 8)),
                 Wire(None, "basicConfig.priority", limits=(0, 2)))),
    Property("resource_group", v.TEXT, "resource group", "operation", _on(Wire("runtimeResource.resourceGroup")),
             {"resource_group": ("Scheduling resource group", "调度资源组")}),
    Property("resource_group_id", v.TEXT, "resource group id", "operation",
             _on(Wire("runtimeResource.resourceGroupId")),
             {"resource_group_id": ("Scheduling resource group (internal ID)", "调度资源组(内部ID)")}),
    Property("cu", v.NUMBER, "compute units", "operation", _on(Wire("script.runtime.cu", as_text=True))),
    Property("flowspec", v.RAW, "raw FlowSpec field", "data", _on(_BOTH)),
    Property("dataarts", v.RAW, "raw DataArts field", "data", _on(None, _BOTH)),
    Property("partial", v.WORDS, "not imported", "note", _on(_BOTH, _BOTH)),
    Property("ignore", v.TEXT_MAP, "ignored rule", None, _on(_BOTH, _BOTH)),
)
# fmt: on

PROPERTIES = {each.key: each for each in _TABLE}


def plain(member: Object) -> dict[str, Any]:
    """Every property that has a value, as YAML or JSON would hold it. References are whole addresses."""
    values = ((each, getattr(member, each.key, None)) for each in _TABLE)
    return {each.key: each.value.plain(value) for each, value in values if value not in (None, (), {})}


def plain_at(member: Object, name: str) -> Any:
    """One property, or with a dotted name such as `parameters.dt` a part of one. None where it has no value."""
    key, *parts = name.split(".")
    value = getattr(member, key, None)
    data = None if value in (None, (), {}) else PROPERTIES[key].value.plain(value)
    if parts and isinstance(data, dict) and ".".join(parts) in data:
        return data[".".join(parts)]
    for part in parts:
        data = data.get(part) if isinstance(data, dict) else None
    return data
