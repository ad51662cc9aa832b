"""Context variables: what a node provides to its downstream, and takes from its upstream."""

from collections.abc import Mapping

from lhmc.model.objects import Node, Object, Variable
from lhmc.model.values import optional_text, text
from lhmc.platforms.dataworks.flowspec.commands import ASSIGNMENT, FOR_EACH, HUB
from lhmc.platforms.dataworks.flowspec.edges import Links, Upstreams
from lhmc.platforms.dataworks.flowspec.parameters import remainder, variable
from lhmc.platforms.fields import Document, take

SCOPE = "NodeContext"
LOOP_LIST = "loopDataArray"
RESULT = Variable("${outputs}")
"""What a node's code prints last."""


def provided(node: Node) -> Mapping[str, Variable]:
    """An assignment node provides its result without saying so."""
    return {"outputs": RESULT, **node.provides} if node.type == ASSIGNMENT else node.provides


def write_variables(
    node: Node, document: Document, upstreams: Upstreams, objects: Mapping[str, Object], *, alone: bool
) -> None:
    if provides := [_provide(name, each, upstreams) for name, each in provided(node).items()]:
        own = {"nodeId": node.id, "output": node.id}
        document["outputs"]["variables"] = [{**each, "node": own} for each in provides]
        if node.type == HUB:
            document["param-hub"] = {"variables": provides}
    inputs = []
    for name, each in node.inputs.items():
        if each.upstream is None:
            continue
        source = objects.get(each.upstream.name)
        offered = provided(source).get(each.variable, RESULT) if isinstance(source, Node) else RESULT
        reference = variable(each.variable, SCOPE, *_type_and_value(offered, upstreams))
        reference["node"] = upstreams.node(each.upstream)
        item = {**reference, "inputName": name, **_described(each)}
        # Alibaba's guide wants the reference repeated for CreateNode and UpdateNode; exports do not have it.
        inputs.append({**item, "referenceVariable": reference} if alone else item)
        if node.type == FOR_EACH and name == LOOP_LIST:
            mirror = variable(name, SCOPE, reference["type"], reference["value"]) | {"referenceVariable": reference}
            document["script"].setdefault("parameters", []).append(mirror)
    if inputs:
        document.setdefault("inputs", {})["variables"] = inputs


def _provide(name: str, each: Variable, upstreams: Upstreams) -> Document:
    item = variable(name, SCOPE, *_type_and_value(each, upstreams)) | _described(each)
    if each.upstream:
        reference = variable(each.variable, SCOPE, "NodeOutput", item["value"])
        item["referenceVariable"] = reference | {"node": upstreams.node(each.upstream)}
    return item


def _type_and_value(each: Variable, upstreams: Upstreams) -> tuple[str, str]:
    if each.upstream:
        return "PassThrough", f"{upstreams.output(each.upstream)}:{each.variable}"
    return "Constant" if each.constant else "NodeOutput" if each.value == RESULT.value else "System", each.value or ""


def _described(each: Variable) -> Document:
    return {"description": each.description} if each.description else {}


def read_provides(document: Document, node_type: str, links: Links) -> dict[str, Variable]:
    # A hub's block comes last, since only it has the descriptions.
    listed = (*(take(document, "outputs.variables") or ()), *(take(document, "param-hub.variables") or ()))
    provides, raw = {}, []
    for name, item in sorted({text(item["name"]): item for item in listed}.items()):
        kind, value = item.get("type", "System").lower(), text(item.get("value", ""))
        description = optional_text(item.get("description"))
        if kind == "passthrough":
            provides[name] = _passed_on(item, description, links)
            continue
        provides[name] = Variable(value, kind == "constant", description=description)
        raw += remainder(item, SCOPE, ("Constant", "NodeOutput" if value == RESULT.value else "System"))
    if node_type == ASSIGNMENT and provides.get("outputs") == RESULT:
        del provides["outputs"]
    if raw:
        document.setdefault("outputs", {})["variables"] = raw
    return provides


def _passed_on(item: Document, description: str | None, links: Links) -> Variable:
    reference = item.get("referenceVariable", {})
    output, _, name = text(item.get("value", "")).rpartition(":")
    upstream = links.to_node(reference.get("node") or {"output": output})
    if upstream is None:
        raise ValueError(f'the variable "{item["name"]}" passes another on, but does not say whose')
    return Variable(None, False, upstream, text(reference.get("name", name or "outputs")), description)


def read_inputs(document: Document, parameters: list[Document], links: Links) -> dict[str, Variable]:
    """Older files name an input through a parameter that refers to it. Such parameters leave the list."""
    bound = {}
    for item in [item for item in parameters if item.get("referenceVariable", {}).get("node")]:
        parameters.remove(item)
        bound[text(item["name"])] = _input(item["referenceVariable"], links)
    inputs = {}
    for item in take(document, "inputs.variables") or ():
        each = _input(item, links)
        if "inputName" in item:
            inputs[text(item["inputName"])] = each
        elif each not in bound.values():
            inputs[text(item["name"])] = each
    return dict(sorted((bound | inputs).items()))


def _input(item: Document, links: Links) -> Variable:
    source = item if item.get("node") else item.get("referenceVariable", {})
    upstream = links.to_node(source.get("node", {}))
    if upstream is None:
        raise ValueError(f'the input variable "{item["name"]}" does not say which node provides it')
    return Variable(None, False, upstream, text(source["name"]), optional_text(item.get("description")))
