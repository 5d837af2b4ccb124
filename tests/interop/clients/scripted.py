"""What the scenarios of Codex, Gemini CLI, OpenCode and Copilot CLI share: servers, scripts and the judge."""

from collections import Counter
from collections.abc import Callable

from lab import SERVERS, Faults, Json, Lab, compare, complaints, read_lines, tool_safe
from scripted_api import Call, Script, ScriptedApi

ODD = "my_odd-srv.v2"  # Each client respells this name in its own way.
CHILD_PROMPT = "[[child]] Look it up."
CHILD_CALL = [Call("lookup", {"chars": 800}, ODD)]
EVERY_KIND_OF_CALL: Script = [
    [Call("lookup", {"chars": 4000, "ms": 700}, ODD)],
    [
        Call("echo", {"message": "hi"}, "everything"),
        Call("lookup", {"chars": 2000, "ms": 300}, "docs"),
        Call("read_graph", {}, "memory"),
    ],
    [Call("fail", {}, ODD)],
    [Call("rpc.error", {}, "docs")],
    [Call("lookup", {"chars": 400_000}, "docs")],
    [Call("get-tiny-image", {}, "everything")],
]
TOKEN_KINDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def history_scripts(first_chars: int, second_chars: int, shell: Call) -> dict[str, Script]:
    """A session, and what is said once it is resumed, forked and compacted."""
    return {
        "main": [
            [Call("lookup", {"chars": first_chars}, "docs"), Call("fail", {}, "docs")],
            [Call("lookup", {"chars": second_chars, "ms": 400}, ODD)],
            [shell],
            "Done.",
        ],
        "resumed": [[Call("get-sum", {"a": 1, "b": 2}, "everything")], "Done."],
        "forked": [[Call("lookup", {"chars": 700}, ODD)], "The fork is done."],
        "compacted": [[Call("lookup", {"chars": 600}, "docs")], "Done."],
    }


def servers(lab: Lab) -> dict[str, list[str]]:
    """Each server's command. `idle` is never called, `off` is for disabling, and `broken` cannot start."""
    stub = [*SERVERS, "stub", "lookup", "fail", "rpc.error", "spare", "--description", "50", "--instructions", "30"]
    commands = {"everything": ["mcp-server-everything"], "memory": ["mcp-server-memory"], "broken": ["false"]}
    commands |= dict.fromkeys((ODD, "docs", "idle", "off"), stub)
    return {name: [*SERVERS, "tap", name, str(lab.folder / "mcp.jsonl"), *it] for name, it in commands.items()}


def syncing(lab: Lab, side: Callable[[Json], str | None]) -> Callable[[Json], str | None]:
    """Syncs at every request, so that the history is put together while the client writes it."""

    def answer(request: Json) -> str | None:
        lab.run(lab.product, "sync", check=True)
        return side(request)

    return answer


def split_faults(lab: Lab) -> Faults:
    for sql in ("SELECT * FROM tool_calls ORDER BY id", "SELECT * FROM responses ORDER BY responded_at"):
        if lab.answer("query", sql)["rows"] != lab.answer("query", sql, "--db", str(lab.tmp / "whole.db"))["rows"]:
            yield f"one sync of it all gives other rows for {sql}"


def bill_faults(lab: Lab, api: ScriptedApi) -> Faults:
    """A client may leave its side requests, for titles and summaries, out of its logs."""
    yield from (f"the client never finished the script `{name}`" for name, steps in api.scripts.items() if steps)
    summary = lab.answer("summary", "--period", "all")
    yield from complaints(summary)
    sent: Counter[str] = Counter()
    for exchange in api.exchanges:
        sent[exchange["script"]] += exchange["usage"]["input"] + exchange["usage"]["output"]
    got = sum(summary["usage"][kind] for kind in TOKEN_KINDS)
    if not sent.total() - sent["side"] <= got <= sent.total():
        yield f"API tokens are {got}, on the wire {sent.total()}, of which {sent['side']} in side requests"


def judge(lab: Lab, api: ScriptedApi) -> Faults:
    yield from bill_faults(lab, api)
    records, calls = lab.server_records(), read_lines(lab.folder / "mcp.jsonl")
    for name, count in Counter(call["server"] for call in calls).items():
        record = records.get(tool_safe(name), {})
        errors = sum(call["failed"] for call in calls if call["server"] == name)
        yield from compare(f"{name}'s calls", record.get("calls"), count)
        yield from compare(f"{name}'s errors", record.get("errors"), errors)
        if record and not record["cost_usd"]:
            yield f"{name} has no cost"
    if not records.get("idle", {}).get("never_called"):
        yield "idle is not among the never called"
