"""Publishing and going offline, stage by stage."""

import json
import uuid
from dataclasses import dataclass

from . import rendering, saving
from .entity import all_depends, all_nodes, outputs_of
from .wire import RefusalError, page


@dataclass
class Pipeline:
    id: str
    object_id: str
    document: dict
    """The draft as it was when the run was created: later edits are not in it."""
    items: list
    stages: list
    description: str
    created: int
    auto_until: str | None
    status: str = "Running"
    polls: int = 0


def _stages(project, online):
    change = "Deploy" if online else "Offline"
    stages = [("BUILD_PACKAGE", "Build") if online else ("OfflineCheck", "Check")]
    stages += [("DEV_CHECK", "Check"), ("DEV", change)] if project.standard else []
    stages += [("CODE_REVIEW", "Check")] if "CODE_REVIEW" in project.hold_stages else []
    stages += [("PROD_CHECK", "Check"), ("PROD", change)]
    stages += [("DELETE", "Delete")] if project.offline_deletes and not online else []
    return [
        {"Code": code, "Type": type_, "Name": code.title(), "Step": step, "Status": "Init"}
        for step, (code, type_) in enumerate(stages, 1)
    ]


def _start(project, entity, online, description="", auto_until=None):
    document = rendering.document(project, entity)
    items = [
        {"Id": int(e.id), "Name": e.name, "Type": e.kind, "Version": 1, "Spec": json.dumps(spec)}
        for e in [entity, *entity.members]
        for spec in [document if e is entity else _node_document(document, e.id)]
    ]
    stages, created = _stages(project, online), project.account.tick()
    run = Pipeline(str(uuid.uuid4()), entity.id, document, items[::-1], stages, description, created, auto_until)
    project.pipelines[run.id] = run
    _begin(project, run, stages[0])
    return run


def _node_document(document, node_id):
    nodes = [node for node in all_nodes(document) if node["id"] == node_id]
    return {"version": "1.1.0", "kind": "Node", "spec": {"nodes": nodes}, "metadata": {"uuid": node_id}}


def _begin(project, run, stage):
    stage["Status"], run.polls = "Running", project.job_polls
    _advance(project, run)


def _advance(project, run):
    stage = next((stage for stage in run.stages if stage["Status"] == "Running"), None)
    if run.status != "Running" or stage is None or run.polls > 0 or stage["Code"] in project.hold_stages:
        return
    name = rendering.subject(run.document)["name"]
    failures = project.fail_stages
    if message := failures.get((name, stage["Code"])) or failures.get(stage["Code"]) or _carry_out(project, run, stage):
        stage["Message"], stage["Status"], run.status = message, "Fail", "Fail"
        return
    stage["Status"] = "Success"
    if stage is run.stages[-1]:
        run.status = "Success"
    elif run.auto_until and run.auto_until not in [done["Code"] for done in run.stages[: stage["Step"]]]:
        _begin(project, run, run.stages[stage["Step"]])


def _outputs(document):
    owners = [rendering.subject(document), *all_nodes(document)]
    return {output: owner["id"] for owner in owners for output in outputs_of(owner)}


def _upstreams(document):
    return {depend["output"] for depend in all_depends(document) if depend["type"] == "Normal"}


def _others(project, side, object_id):
    projects = project.account.projects.values()
    return [d for p in projects for key, d in p.sides[side if p.standard else "Prod"].items() if key != object_id]


def _carry_out(project, run, stage):
    """Do what a stage does, or say why it fails."""
    side = "Dev" if stage["Code"] == "DEV" else "Prod"
    if stage["Type"] == "Deploy":
        if run.object_id not in project.entities:
            return "未找到发布对象"
        if message := _obstacle(project, side, run):
            return message
        _deploy(project, side, run)
    elif stage["Type"] == "Offline":
        outputs = _outputs(project.sides[side].get(run.object_id, run.document)).keys()
        for other in _others(project, side, run.object_id):
            if outputs & _upstreams(other):
                return f"存在下游依赖，不能下线: {rendering.subject(other)['name']}"
        project.sides[side].pop(run.object_id, None)
    elif stage["Type"] == "Delete":
        saving.remove(project, project.entity(run.object_id))
    return None


def _obstacle(project, side, run):
    own = _outputs(run.document)
    others = _others(project, side, run.object_id)
    published = {output for document in others for output in _outputs(document)}
    if clash := published & own.keys():
        return f"can not exported multiple nodes into the same output: {min(clash)}"
    projects = project.account.projects.values()
    known = published | own.keys() | {name for p in projects for name in (f"{p.name}_root", *p.external_outputs)}
    # Of a project that the test did not make, nothing is known, so its outputs pass.
    prefixes = tuple(f"{p.name}." for p in projects)
    for output in sorted(_upstreams(run.document) - known):
        if output.startswith(prefixes) or "." not in output:
            return f"父节点的输出不存在: {output}"
    names = {rendering.subject(document)["name"] for document in others}
    if run.document["kind"] == "Function":
        for resource in rendering.subject(run.document).get("fileResources", []):
            if resource["name"] not in names and resource["name"] in project.names():
                return f"资源未发布: {resource['name']}"
    return None


def _deploy(project, side, run):
    document = json.loads(json.dumps(run.document))
    former = project.sides[side].get(run.object_id)
    if former and project.keeps_dropped_tasks and "nodes" in rendering.subject(former):
        nodes = rendering.subject(document)["nodes"]
        ids = {node["id"] for node in nodes}
        nodes += [node for node in rendering.subject(former)["nodes"] if node["id"] not in ids]
    project.sides[side][run.object_id] = document
    for entity in project.entities[run.object_id].family():
        entity.scheduler_id = entity.scheduler_id or scheduler_id(entity.id)


def scheduler_id(design_id):
    return int(design_id) % 10**11 + 2


def run_now(project, entity, online=True):
    run = _start(project, entity, online, auto_until="PROD")
    while run.polls > 0:
        run.polls = 0
        _advance(project, run)
    assert run.status == "Success", run.stages


def create(account, request):
    project = account.project(request)
    if request["Type"] not in ("Online", "Offline"):
        raise RefusalError("InvalidType", "The specified parameter Type is not valid.")
    entity = project.entities.get(str(json.loads(request["ObjectIds"])[0]))
    online = request["Type"] == "Online"
    if entity is None or entity.container or not (online or project.is_published(entity)):
        raise RefusalError("5801489541076353033", "未找到发布对象")
    # Whether runs on one object may overlap is unknown, so here they may not.
    if any(run.object_id == entity.id and run.status == "Running" for run in project.pipelines.values()):
        raise RefusalError("1101080180", "对象正在发布中")
    until = request.get("AutoRunUntilStage") if project.auto_run and request.get("RunMode") == "Auto" else None
    return {"Id": _start(project, entity, online, request.get("Description", ""), until).id}


def _find(account, request, key="Id"):
    project = account.project(request)
    if request[key] not in project.pipelines:
        raise RefusalError("1101080000", "操作失败")
    run = project.pipelines[request[key]]
    _advance(project, run)
    return project, run


def _view(run):
    fields = {"Id": run.id, "Status": run.status, "Description": run.description, "CreateTime": run.created}
    return {**fields, "Stages": run.stages[::-1]}


def get(account, request):
    _, run = _find(account, request)
    run.polls -= 1
    return {"Pipeline": _view(run)}


def _running(account, request):
    project, run = _find(account, request)
    if run.status != "Running":
        raise RefusalError("1101080181", "流水线不是正在运行")
    return project, run


def execute(account, request):
    project, run = _running(account, request)
    stage = next(stage for stage in run.stages if stage["Status"] != "Success")
    if stage["Code"] != request["Code"] or stage["Status"] != "Init":
        raise RefusalError("1101080182", "阶段不能跳过或重复执行")
    _begin(project, run, stage)
    return {"Success": True}


def abolish(account, request):
    _running(account, request)[1].status = account.random.choice(["Termination", "Cancel"])
    return {"Success": True}


def list_runs(account, request):
    runs = [
        _view(run)
        for run in sorted(account.project(request).pipelines.values(), key=lambda run: run.id)
        if request.get("ObjectId", run.object_id) == run.object_id and request.get("Status", run.status) == run.status
    ]
    return page(request, "PipelineRuns", runs)


def list_items(account, request):
    _, run = _find(account, request, "PipelineRunId")
    return page(request, "PipelineRunItems", [{**item, "Status": run.status} for item in run.items])


HANDLERS = {
    "CreatePipelineRun": create,
    "GetPipelineRun": get,
    "ExecPipelineRunStage": execute,
    "AbolishPipelineRun": abolish,
    "ListPipelineRuns": list_runs,
    "ListPipelineRunItems": list_items,
}
