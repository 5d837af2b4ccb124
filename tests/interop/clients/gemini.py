"""Gemini CLI."""

import json

from lab import Faults, Json, Lab, read_lines, write
from scripted import CHILD_CALL, CHILD_PROMPT, EVERY_KIND_OF_CALL, history_scripts, judge, servers, split_faults, syncing
from scripted_api import Call, Script, ScriptedApi, items
from switches import STUB, Switch, switch_faults

ROUTING = {"complexity_reasoning": "easy", "complexity_score": 80, "reasoning": "easy", "model_choice": "pro"}


def side(request: Json) -> str | None:
    if request.get("generationConfig", {}).get("responseMimeType") == "application/json":
        return json.dumps(ROUTING)
    asks_summary = "state_snapshot" in json.dumps(items(request)[-1])
    return "<state_snapshot>Rows were looked up.</state_snapshot>" if asks_summary else None


def configure(lab: Lab, api: ScriptedApi, **more: Json) -> None:
    lab.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": api.url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "mcp": {"excluded": ["off"]},
        "mcpServers": {name: {"command": command, "args": args} for name, (command, *args) in servers(lab).items()},
    }
    write(lab.home / ".gemini/settings.json", settings | more)


def ask(lab: Lab, script: str, *args: str) -> None:
    lab.run("gemini", "--approval-mode", "yolo", *args, "-p", f"[[{script}]] Go.", check=True)


def tour(lab: Lab) -> Faults:
    """Every kind of call, and a subagent."""
    scripts: dict[str, Script] = {
        "main": [
            *EVERY_KIND_OF_CALL,
            [Call("read_file", {"file_path": "notes.txt"})],
            [Call("run_shell_command", {"command": "ls missing"})],
            [Call("invoke_agent", {"agent_name": "generalist", "prompt": CHILD_PROMPT})],
            "Done.",
        ],
        "child": [CHILD_CALL, [Call("complete_task", {"result": {"response": "Found."}})]],
    }
    api = ScriptedApi(lab.wire, scripts, side)
    configure(lab, api)
    ask(lab, "main")
    return judge(lab, api)


def history(lab: Lab) -> Faults:
    """A session is resumed, copied and compressed."""
    scripts = history_scripts(30_000, 20_000, Call("run_shell_command", {"command": "cat notes.txt"}))
    api = ScriptedApi(lab.wire, scripts, syncing(lab, side))
    configure(lab, api)
    model = ("-m", "gemini-2.5-pro")
    ask(lab, "main", *model)
    file = next(lab.home.glob(".gemini/tmp/*/chats/session-*"))
    session = read_lines(file)[0]["sessionId"]
    ask(lab, "resumed", *model, "--resume", session)
    ask(lab, "forked", *model, "--session-file", str(file))
    configure(lab, api, model={"compressionThreshold": 0.015})
    ask(lab, "compacted", *model, "--resume", session)
    yield from judge(lab, api)
    yield from split_faults(lab)


def switches(lab: Lab) -> Faults:
    """For all projects and for one, in settings with comments, and for an extension's servers."""
    api = ScriptedApi(lab.wire, {}, side)
    configure(lab, api)
    settings = lab.home / ".gemini/settings.json"
    write(settings, "// Mine.\n" + settings.read_text())
    extension = {"name": "kit", "version": "1.0.0", "mcpServers": {"kitdb": STUB, "kitweb": STUB}}
    write(lab.home / ".gemini/extensions/kit/gemini-extension.json", extension)
    wanted = [
        Switch("unusedMcpServer:idle", "idle"),
        Switch("unusedMcpServer:memory", "memory", in_project=True),
        Switch("unusedMcpServer:kitweb", "kitweb"),
        Switch("unusedTool:mcp__my_odd-srv_v2__rpc.error", "myoddsrvv2rpcerror"),
        Switch("unusedTool:mcp__kitdb__spare", "kitdbspare"),
    ]
    return switch_faults(lab, api, lambda: ask(lab, "hello", "-m", "gemini-2.5-pro"), wanted)


SCENARIOS = [history, switches, tour]
