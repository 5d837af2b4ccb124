"""Each switch that `apply` sets takes just its tools out of the client's request, and `rollback` restores them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from lab import SERVERS, Faults, Json, Lab
from scripted_api import ScriptedApi, offered

STUB: Json = {"command": SERVERS[0], "args": [*SERVERS[1:], "stub", "lookup", "spare"]}


@dataclass
class Switch:
    advice: str
    removes: str  # The start of the tools' names, without punctuation.
    in_project: bool = False


def bare(name: str) -> str:
    return re.sub(r"^mcp|[\W_]", "", name)


def switch_faults(lab: Lab, api: ScriptedApi, ask: Callable[[], object], switches: list[Switch]) -> Faults:
    def tools() -> set[str]:
        ask()
        requests = (exchange["request"] for exchange in reversed(api.exchanges) if exchange["script"] != "side")
        return {bare(name) for _, name in offered(next(requests)["tools"])}

    def apply(switch: Switch) -> None:
        where = ("--project", str(lab.project)) if switch.in_project else ()
        lab.run(lab.product, "apply", switch.advice, "--force", "--write", *where)

    def config() -> dict[str, bytes]:
        files = (path for path in lab.home.rglob("*.json*") if path.suffix != ".jsonl")
        return {str(path): path.read_bytes() for path in files if "backups" not in path.parts}

    before = expected = tools()
    for switch in switches:
        removed = {name for name in expected if name.startswith(switch.removes)}
        if not removed:
            yield f"the client offers no tool for {switch.advice} to remove"
        expected = expected - removed
        apply(switch)
        applied = config()
        apply(switch)
        if config() != applied:
            yield f"{switch.advice} was taken twice"
    if wrong := tools() ^ expected:
        yield f"after apply, these tools are wrongly there or gone: {sorted(wrong)}"
    for number in range(len(switches), 0, -1):
        lab.run(lab.product, "rollback", str(number), check=True)
    if wrong := tools() ^ before:
        yield f"after rollback, these tools are wrongly there or gone: {sorted(wrong)}"
