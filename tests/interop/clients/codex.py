"""Codex CLI, with plain tool calls and in code mode."""

import json
import re

from lab import SERVERS, Faults, Json, Lab, compare, write
from scripted import CHILD_CALL, CHILD_PROMPT, EVERY_KIND_OF_CALL, bill_faults, judge, servers
from scripted_api import Call, Script, ScriptedApi, Step, items

DIRECT_MODEL, CODE_MODEL = ("-m", "gpt-5.5"), ("-m", "gpt-6.1-sol")
ODD_JS = "tools.mcp__my_odd_srv_v2__"
OFFLINE = """model_provider = "mock"
check_for_update_on_startup = false
approval_policy = "never"
sandbox_mode = "danger-full-access"
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = { apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false }
"""


def side(request: Json) -> str | None:
    if "guardian" in json.dumps(request.get("client_metadata")):
        return json.dumps({"outcome": "allow", "risk_level": "low", "user_authorization": "high", "rationale": "Fine."})
    last = json.dumps(items(request)[-1])
    if "single-line task title" in last:
        return json.dumps({"title": "A title"})
    return "Summary: rows were looked up." if "CONTEXT CHECKPOINT" in last else None


def configure(lab: Lab, api: ScriptedApi, top: str = "", **server_settings: str) -> None:
    lab.env["MOCK_KEY"] = "dummy"
    lines = [
        top,
        OFFLINE,
        f'model_providers.mock = {{ name = "mock", base_url = "{api.url}/v1", env_key = "MOCK_KEY" }}',
        f'projects."{lab.project}".trust_level = "trusted"',
    ]
    for name, (command, *args) in servers(lab).items():
        # Without `required`, the first request does not wait for a slow server.
        state = {"off": "enabled = false", "broken": ""}.get(name, "required = true")
        lines += [f'[mcp_servers."{name}"]', f'command = "{command}"', f"args = {json.dumps(args)}", state]
        lines += ['env_vars = ["MEMORY_FILE_PATH"]', server_settings.get(name, "")]
    write(lab.home / ".codex/config.toml", "\n".join(lines))


def ask(lab: Lab, script: str, *args: str) -> str:
    """Plays a script in one run of the client, and returns the thread's id."""
    events = lab.run("codex", "exec", "--json", *args, f"[[{script}]] Go.", check=True)
    return str(re.findall(r'"thread_id":"(.*?)"', events)[0])


def search(query: str) -> Step:
    return [Call("tool_search", {"query": query, "limit": 20})]


def js(source: str) -> Step:
    return [Call("exec", source)]


def wait_for_child(request: Json) -> Step:
    child = json.loads(items(request)[-1]["output"])["agent_id"]
    return [Call("wait_agent", {"targets": [child], "timeout_ms": 60000})]


def direct(lab: Lab) -> Faults:
    """Tool search and plain calls, a subagent, a fork, a compaction and an archived thread."""
    scripts: dict[str, Script] = {
        "main": [
            search("made-up lookup"),
            search("echo sum tiny image read graph"),
            *EVERY_KIND_OF_CALL,
            [Call("exec_command", {"cmd": "cat notes.txt"})],
            [Call("exec_command", {"cmd": "ls missing"})],
            "Done.",
        ],
        "resumed": [
            [Call("lookup", {"chars": 1200}, "docs")],
            search("spawn_agent wait_agent"),
            [Call("spawn_agent", {"message": CHILD_PROMPT, "fork_context": True})],
            wait_for_child,
            "Done.",
        ],
        "child": [search("made-up lookup"), CHILD_CALL, "Found."],
        "forked": [[Call("get-sum", {"a": 1, "b": 2}, "everything")], "Done."],
        "compacted": [search("made-up lookup"), [Call("lookup", {"chars": 600}, "docs")], "Done."],
    }
    api = ScriptedApi(lab.wire, scripts, side)
    configure(lab, api)
    thread = ask(lab, "main", *DIRECT_MODEL)
    ask(lab, "resumed", *DIRECT_MODEL, "resume", thread)
    fork = ask(lab, "forked", *DIRECT_MODEL, "fork", thread)
    configure(lab, api, "model_auto_compact_token_limit = 18000")
    ask(lab, "compacted", *DIRECT_MODEL, "resume", thread)
    lab.run("codex", "archive", fork, check=True)
    return judge(lab, api)


def code(lab: Lab) -> Faults:
    """Calls inside scripts, of whose results the model sees only a part; last, the default model."""
    both = "Promise.all([tools.mcp__everything__echo({message: 'hi'}), tools.mcp__memory__read_graph({})])"
    scripts: dict[str, Script] = {
        "main": [
            js(f"text(await {ODD_JS}lookup({{chars: 8000, ms: 500}}))"),
            js(f"text(await {both})"),
            js(f"text(await {ODD_JS}fail({{}}))"),
            js("text(await tools.mcp__docs__rpc_error({}))"),
            js("text(await tools.mcp__docs__lookup({chars: 300000}))"),
            js("text((await tools.mcp__docs__lookup({chars: 2000000})).content.length)"),
            js("image((await tools.mcp__everything__get_tiny_image({})).content[1])"),
            js("text(await tools.exec_command({cmd: 'cat notes.txt'}))"),
            js("text(await tools.exec_command({cmd: 'ls missing'}))"),
            js("throw new Error('a bug in the script')"),
            [Call("spawn_agent", {"task_name": "child", "message": CHILD_PROMPT})],
            [Call("wait_agent", {"timeout_ms": 60000})],
            "Done.",
        ],
        "child": [js("text(await tools.mcp__docs__lookup({chars: 900, ms: 1500}))"), "Found."],
        "forked": [js("text(await tools.mcp__everything__get_sum({a: 1, b: 2}))"), "Done."],
        "compacted": [js("text(await tools.mcp__docs__lookup({chars: 500}))"), "Done."],
        "default": [js(f"text(await {ODD_JS}lookup({{chars: 3000}}))"), "Done."],
    }
    api = ScriptedApi(lab.wire, scripts, side)
    configure(lab, api)
    thread = ask(lab, "main", *CODE_MODEL)
    ask(lab, "forked", *CODE_MODEL, "fork", thread)
    configure(lab, api, "model_auto_compact_token_limit = 20000")
    ask(lab, "compacted", *CODE_MODEL, "resume", thread)
    ask(lab, "default")
    yield from judge(lab, api)
    # Of the 575,000 tokens that `docs` returned, the client passes on about this many.
    yield from compare("docs's result_tokens", lab.server_records()["docs"]["result_tokens"], 10_500, slack=1500)


def edges(lab: Lab) -> Faults:
    """A refusal, a timeout, a profile, two kinds of review and a terminal that is closed during a call."""
    lookup = js("text(await tools.mcp__docs__lookup({chars: 100}))")
    scripts: dict[str, Script] = {
        "refused": [search("made-up lookup"), [Call("lookup", {}, "docs")], "Done."],
        "guarded": [lookup, "Done."],
        "profile": [
            js("text(await tools.mcp__idle__lookup({ms: 3000}))"),
            js("text(await tools.mcp__off__lookup({}))"),
            "Done.",
        ],
        "review": [js("text(await tools.mcp__everything__echo({message: 'hi'}))"), "Fine."],
        "closed": [lookup, js("text(await tools.mcp__docs__lookup({ms: 60000}))")],
    }
    api = ScriptedApi(lab.wire, scripts, side)
    configure(lab, api, idle="tool_timeout_sec = 1")
    write(lab.project / ".codex/config.toml", "[mcp_servers.off]\nenabled = true\n")
    command, *args = *SERVERS, "stub", "lookup"
    write(
        lab.home / ".codex/work.config.toml", f'[mcp_servers.extra]\ncommand = "{command}"\nargs = {json.dumps(args)}'
    )
    ask(lab, "refused", *DIRECT_MODEL, "--sandbox", "workspace-write")
    ask(lab, "guarded", *CODE_MODEL, "--approve-for-me")
    ask(lab, "profile", *CODE_MODEL, "--profile", "work")
    ask(lab, "review", *CODE_MODEL, "review")
    with lab.terminal("codex", "--no-daemon", *CODE_MODEL, "[[closed]] Go.") as terminal:
        terminal.wait_for(r"2 tool calls · Calling")
    yield from bill_faults(lab, api)
    yield from compare("docs's denied calls", lab.server_records()["docs"]["denied"], 1)


SCENARIOS = [edges, code, direct]
