"""How a deploy or a run ended, for people and for programs."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, to_builtins

from lhmc.platforms.remote import RunResult
from lhmc.report.columns import columns
from lhmc.report.escape import json_text, one_line, terminal

Status = Literal["published", "saved", "deleted", "recorded", "waiting", "failed", "skipped"]


class Result(Struct, frozen=True, omit_defaults=True):
    """Of one step."""

    address: str
    action: str
    status: Status
    detail: str = ""
    hint: str = ""

    @property
    def succeeded(self) -> bool:
        return self.status not in ("waiting", "failed", "skipped")


def table(results: Sequence[Result]) -> str:
    """What needs attention comes last, where the eye lands, and with its whole message."""
    ordered = sorted(results, key=lambda each: (not each.succeeded, each.address))
    rows = [
        (each.address, each.action, f"skipped: {each.detail}" if each.status == "skipped" else each.status)
        for each in ordered
    ]
    lines = []
    for each in ordered:
        if each.status in ("failed", "waiting"):
            lines += ["", f"{each.status}: {each.address}: {each.detail}"]
            lines += [f"  hint: {each.hint}"] if each.hint else []
    totals = ", ".join(f"{count:,} {status}" for status, count in Counter(each.status for each in ordered).items())
    ending = "." if all(each.succeeded for each in results) else ". The next deploy goes on from here."
    text = "".join(f"{one_line(line)}\n" for line in (*lines, "", totals + ending))
    return "".join(columns([("OBJECT", "ACTION", "RESULT"), *rows])) + text


def run_text(address: str, result: RunResult) -> str:
    nodes = sorted(result.nodes, key=lambda node: node.name)
    logs = [f"\nLog of {node.name}:\n" + _indented(node.log) for node in nodes if node.failed]
    verdict = f"\n{address} {'succeeded' if result.succeeded else 'failed'} (instance {result.instance}).\n"
    rows = [("NODE", "STATUS"), *((node.name, node.status) for node in nodes)]
    return "".join(columns(rows)) + terminal("".join([*logs, verdict]))


def run_json(address: str, result: RunResult) -> str:
    return json_text({"format": 1, "address": address} | to_builtins(result))


def _indented(log: str) -> str:
    return "".join(f"  | {line}\n" for line in log.splitlines() or ["(empty)"])
