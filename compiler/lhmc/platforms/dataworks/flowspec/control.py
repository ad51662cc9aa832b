"""The blocks of branch, join and sub-process nodes."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from lhmc.model.objects import Branch, Dependency, Join, JoinCondition
from lhmc.model.values import optional_text, text
from lhmc.platforms.dataworks.flowspec.edges import Links, Upstreams
from lhmc.platforms.fields import Document

_STATUS = {"failed": "0", "succeeded": "1", "not_run": "2"}
_STATES = {code: name for name, code in _STATUS.items()}


class _Arm(Struct):
    condition: str
    nodeoutput: str
    description: str | None = None


class _Condition(Struct, rename="camel"):
    node: str
    run_status: list[str | int]
    logic: int = 1
    """How it combines with the next one: 1 is and, 0 is or."""


class _Join(Struct, rename="camel"):
    branch_list: list[_Condition] | str = []
    result_status: str | int = "1"


def write_branches(branches: Sequence[Branch], document: Document) -> None:
    document["branch"] = {
        "branches": [
            {"when": arm.when, "output": _output(arm.output)} | ({"desc": arm.description} if arm.description else {})
            for arm in branches
        ]
    }
    arms = [_Arm(arm.when, arm.output, arm.description or "") for arm in branches]
    document["script"]["content"] = msgspec.json.encode(arms).decode()


def read_branches(document: Document, content: str | None) -> tuple[Branch, ...]:
    if arms := document.pop("branch", {}).get("branches"):
        if unknown := sorted({key for arm in arms for key, value in arm.items() if value} - {"when", "output", "desc"}):
            raise ValueError(f"an arm has `{unknown[0]}`, which lhmc cannot keep")
        return tuple(Branch(text(arm["when"]), text(arm["output"]["data"]), arm.get("desc") or None) for arm in arms)
    listed = _decode(content or "[]", list[_Arm])
    return tuple(Branch(arm.condition, arm.nodeoutput, arm.description or None) for arm in listed)


def write_join(join: Join, document: Document, upstreams: Upstreams) -> None:
    following = [each.operator for each in join.conditions[1:]]
    conditions = [
        _Condition(upstreams.output(each.upstream), sorted(_STATUS[state] for state in each.status), int(op == "and"))
        for each, op in zip(join.conditions, [*following, "and"], strict=False)
    ]
    branches = [
        {"name": f"b_{place}", "output": _output(each.node), "assertion": {"field": "status", "in": each.run_status}}
        for place, each in enumerate(conditions, 1)
    ]
    expression = "b_1" + "".join(f" {operator} b_{place}" for place, operator in enumerate(following, 2))
    block = {"branches": branches, "logic": {"expression": expression}} if branches else {"logic": {"expression": ""}}
    document["join"] = block | {"resultStatus": _STATUS[join.result]}
    document["script"]["content"] = msgspec.json.encode(_Join(conditions, _STATUS[join.result])).decode()


def read_join(document: Document, content: str | None, links: Links) -> Join | None:
    block = document.pop("join", {})
    if block.get("branches") or not content:
        conditions, result = _conditions_of(block), block.get("resultStatus", "1")
    else:
        code = _decode(content, _Join)
        # Exports encode the list a second time.
        listed, result = code.branch_list, code.result_status
        conditions = _decode(listed, list[_Condition]) if isinstance(listed, str) else listed
    operators: list[Literal["and", "or"]] = ["and"]
    operators += ["and" if each.logic else "or" for each in conditions]
    join = Join(
        tuple(
            JoinCondition(links.to(each.node), tuple(sorted(set(map(_state, each.run_status)))), operator)
            for each, operator in zip(conditions, operators, strict=False)
        ),
        "failed" if _state(result) == "failed" else "succeeded",
    )
    return None if join == Join() else join


def _conditions_of(block: Document) -> list[_Condition]:
    branches = {each.get("name", f"b_{place}"): each for place, each in enumerate(block.get("branches", ()), 1)}
    expression = block.get("logic", {}).get("expression") or " and ".join(branches)
    names, operators = expression.split()[::2], expression.lower().split()[1::2]
    if branches and (set(names) != set(branches) or len(names) != len(operators) + 1 or {*operators} - {"and", "or"}):
        raise ValueError(f'its join\'s expression "{expression}" is not its branches with `and` and `or` between them')
    conditions = []
    for name, operator in zip(names if branches else (), [*operators, "and"], strict=False):
        upstream = branches[name].get("output", {}).get("data") or branches[name].get("nodeId")
        if not upstream:
            raise ValueError(f'its join\'s branch "{name}" names no upstream')
        conditions.append(_Condition(text(upstream), branches[name]["assertion"]["in"], int(operator == "and")))
    return conditions


def _state(code: object) -> str:
    if str(code) not in _STATES:
        raise ValueError(f'its join has the status "{code}", which is none of {", ".join(_STATES)}')
    return _STATES[str(code)]


def write_call(link: Dependency, upstreams: Upstreams) -> Document:
    if link.target is None:
        return {"id": link.output}
    return {"id": upstreams.output(Dependency(link.target)), "name": link.name.rpartition("/")[2]}


def read_call(document: Document, links: Links) -> Dependency | None:
    block = document.pop("subflow", {})
    called = optional_text(block.get("id") or block.get("output"))
    link = links.to(called) if called else None
    return Dependency(link.target) if link and link.target else link


def _output(name: str) -> Document:
    return {"artifactType": "NodeOutput", "data": name}


def _decode(content: str, shape: Any) -> Any:
    try:
        return msgspec.json.decode(content, type=shape)
    except msgspec.DecodeError as error:
        raise ValueError(f"its content is not what its type needs: {error}") from None
