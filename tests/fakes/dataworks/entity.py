"""One saved object. Inner nodes and loop bodies are objects too, each with its own edges."""

from dataclasses import dataclass, field

LOOPS = {"CONTROLLER_CYCLE": "do-while", "CONTROLLER_TRAVERSE": "for-each"}


@dataclass(eq=False, repr=False)
class Entity:
    id: str
    kind: str
    """WorkflowDefinition, Node, Resource or Function, as in the names of the actions."""
    type: str
    """A workflow's kind, or a node's scene."""
    body: dict
    container: "Entity | None" = None
    members: list = field(default_factory=list)
    depends: list = field(default_factory=list)
    file: str | None = None
    modified: int = 0
    scheduler_id: int | None = None

    @property
    def name(self):
        return self.body["name"]

    @property
    def path(self):
        return self.body["script"]["path"]

    @property
    def command(self):
        return self.body["script"]["runtime"]["command"]

    @property
    def outputs(self):
        return outputs_of(self.body)

    @property
    def top(self):
        return self.container.top if self.container else self

    def family(self):
        yield self
        for member in self.members:
            yield from member.family()


def outputs_of(body):
    return [output["data"] for output in body.get("outputs", {}).get("nodeOutputs", [])]


def _holders(document):
    pending = [document["spec"], *document["spec"].get("workflows", [])]
    while pending:
        holder = pending.pop()
        yield holder
        pending += [node[block] for node in holder.get("nodes", []) for block in LOOPS.values() if block in node]


def members_of(holder):
    return [*holder.get("nodes", []), *([holder["while"]] if holder.get("while") else [])]


def edges_of(holder):
    return [*holder.get("flow", []), *holder.get("dependencies", [])]


def all_nodes(document):
    return [node for holder in _holders(document) for node in members_of(holder)]


def all_depends(document):
    return [depend for holder in _holders(document) for edge in edges_of(holder) for depend in edge["depends"]]
