"""GitHub Copilot CLI, offline and with a provider of its own."""

import json

from lab import Faults, Json, Lab, write
from scripted import CHILD_CALL, CHILD_PROMPT, EVERY_KIND_OF_CALL, history_scripts, judge, servers, split_faults, syncing
from scripted_api import Call, Script, ScriptedApi, items
from switches import STUB, Switch, switch_faults

SESSION = ("--session-id", "11111111-2222-4333-8444-555555555555")


def side(request: Json) -> str | None:
    last = json.dumps(items(request)[-1])
    asks_summary = "<overview>" in last and "[[" not in last
    return "<overview>Rows were looked up.</overview>" if asks_summary or not request.get("tools") else None


def configure(lab: Lab, api: ScriptedApi) -> None:
    lab.env |= {
        "COPILOT_PROVIDER_BASE_URL": f"{api.url}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "gpt-4.1",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
    }
    entries = {
        name: {"type": "local", "command": command, "args": args, "tools": ["*"]}
        for name, (command, *args) in servers(lab).items()
    }
    write(lab.home / ".copilot/mcp-config.json", {"mcpServers": entries})
    lab.run("copilot", "mcp", "disable", "off", check=True)


def ask(lab: Lab, prompt: str, *args: str) -> None:
    lab.run("copilot", "--allow-all", "--disable-client-telemetry", *args, "-p", prompt, check=True)


def tour(lab: Lab) -> Faults:
    """Every kind of call, and a subagent."""
    task = {"agent_type": "general-purpose", "name": "child", "description": "Look up", "prompt": CHILD_PROMPT}
    scripts: dict[str, Script] = {
        "main": [
            *EVERY_KIND_OF_CALL,
            [Call("view", {"path": str(lab.project / "notes.txt")})],
            [Call("bash", {"command": "ls missing", "description": "List"})],
            [Call("task", task)],
            "Done.",
        ],
        "child": [CHILD_CALL, "Found."],
    }
    api = ScriptedApi(lab.wire, scripts, side)
    configure(lab, api)
    ask(lab, "[[main]] Go.")
    return judge(lab, api)


def history(lab: Lab) -> Faults:
    """A session is resumed, forked in a terminal and compacted."""
    scripts = history_scripts(9000, 6000, Call("bash", {"command": "cat notes.txt", "description": "Read"}))
    api = ScriptedApi(lab.wire, scripts, syncing(lab, side))
    configure(lab, api)
    ask(lab, "[[main]] Go.", *SESSION)
    ask(lab, "[[resumed]] Go.", *SESSION)
    with lab.terminal("COPILOT_ALLOW_ALL=true", "copilot", *SESSION) as terminal:
        terminal.wait_for("resumed")
        terminal.enter("/fork")
        terminal.wait_for(r"(?s)Forked from.*servers connected")
        terminal.enter("[[forked]] Go.")
        terminal.wait_for("The fork is done")
        terminal.enter("/exit")
        terminal.wait_for("Forked this session")  # Back in the parent.
    ask(lab, "/compact", *SESSION)
    ask(lab, "[[compacted]] Go.", *SESSION)
    yield from judge(lab, api)
    yield from split_faults(lab)


def switches(lab: Lab) -> Faults:
    """For all projects and for one, in settings with comments, and for a plugin's and a project's servers."""
    api = ScriptedApi(lab.wire, {}, side)
    configure(lab, api)
    write(lab.home / "kit/plugin.json", {"name": "kit", "version": "1.0.0"})
    write(lab.home / "kit/.mcp.json", {"mcpServers": {"kitweb": STUB}})
    lab.run("copilot", "plugin", "install", lab.home / "kit", check=True)
    write(lab.project / ".mcp.json", {"mcpServers": {"shared": STUB}})
    for file in (lab.home / ".copilot/settings.json", lab.home / ".copilot/mcp-config.json"):
        write(file, "// Mine.\n" + file.read_text())
    wanted = [
        Switch("unusedMcpServer:idle", "idle"),
        Switch("unusedMcpServer:memory", "memory", in_project=True),
        Switch("unusedMcpServer:kitweb", "kitweb"),
        Switch("unusedTool:mcp__my_odd-srv_v2__rpc.error", "myoddsrvv2rpcerror"),
        Switch("unusedTool:mcp__shared__spare", "sharedspare"),
    ]
    return switch_faults(lab, api, lambda: ask(lab, "Hello.", "--trust-folder"), wanted)


SCENARIOS = [history, switches, tour]
