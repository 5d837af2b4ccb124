"""OpenCode."""

import json
import re

from lab import Faults, Json, Lab, write
from scripted import CHILD_CALL, CHILD_PROMPT, EVERY_KIND_OF_CALL, history_scripts, judge, servers, split_faults, syncing
from scripted_api import Call, Script, ScriptedApi
from switches import STUB, Switch, switch_faults

QUIET = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")
CODE = """const rows = await tools.docs.lookup({chars: 3000, ms: 300})
try { await tools.docs.fail({}) } catch (error) {}
return rows"""


def side(request: Json) -> str | None:
    if request.get("tools"):
        return None
    return "A title" if "title generator" in json.dumps(request) else "Rows were looked up. [[compacted]]"


def configure(lab: Lab, api: ScriptedApi, context: int = 200_000) -> None:
    lab.env |= {f"OPENCODE_DISABLE_{name}": "true" for name in QUIET} | {"npm_config_offline": "true"}
    model = {
        "limit": {"context": context, "output": 4000},
        "modalities": {"input": ["text", "image"], "output": ["text"]},
        "cost": {"input": 2, "output": 10, "cache_read": 0.2},
    }
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{api.url}/v1", "apiKey": "dummy"},
        "models": {"gpt-5.5": model},
    }
    config = {
        "autoupdate": False,
        "share": "disabled",
        "enabled_providers": ["mock"],
        "model": "mock/gpt-5.5",
        "provider": {"mock": provider},
        "mcp": {name: {"type": "local", "command": it, "enabled": name != "off"} for name, it in servers(lab).items()},
    }
    write(lab.home / ".config/opencode/opencode.json", config)


def ask(lab: Lab, script: str, *args: str) -> str:
    """Plays a script in one run of the client, and returns the session's id."""
    events = lab.run("opencode", "run", "--pure", "--auto", "--format", "json", *args, f"[[{script}]] Go.", check=True)
    return str(re.findall(r'"sessionID":"(.*?)"', events)[0])


def tour(lab: Lab) -> Faults:
    """Every kind of call, and a subagent."""
    scripts: dict[str, Script] = {
        "main": [
            *EVERY_KIND_OF_CALL,
            [Call("read", {"filePath": str(lab.project / "notes.txt")})],
            [Call("bash", {"command": "ls missing", "description": "List"})],
            [Call("task", {"subagent_type": "general", "description": "Look up", "prompt": CHILD_PROMPT})],
            "Done.",
        ],
        "child": [CHILD_CALL, "Found."],
    }
    api = ScriptedApi(lab.wire, scripts, side)
    configure(lab, api)
    ask(lab, "main")
    return judge(lab, api)


def history(lab: Lab) -> Faults:
    """A session is resumed, forked and compacted; another runs in code mode."""
    scripts = history_scripts(40_000, 30_000, Call("bash", {"command": "cat notes.txt", "description": "Read"}))
    scripts["code"] = [[Call("execute", {"code": CODE})], "Done."]
    api = ScriptedApi(lab.wire, scripts, syncing(lab, side))
    configure(lab, api)
    session = ask(lab, "main")
    ask(lab, "resumed", "--session", session)
    ask(lab, "forked", "--session", session, "--fork")
    configure(lab, api, context=28_000)
    ask(lab, "compacted", "--session", session)
    configure(lab, api)
    lab.env["OPENCODE_EXPERIMENTAL_CODE_MODE"] = "true"
    ask(lab, "code")
    yield from judge(lab, api)
    yield from split_faults(lab)


def switches(lab: Lab) -> Faults:
    """For all projects and for one, in files with comments, and after a rule that allows every tool."""
    api = ScriptedApi(lab.wire, {}, side)
    configure(lab, api)
    server = {"type": "local", "command": [STUB["command"], *STUB["args"]], "enabled": True}
    own = {"permission": {"*": "allow"}, "mcp": {"extra": server}}
    write(lab.home / ".config/opencode/opencode.jsonc", "// Mine.\n" + json.dumps(own))
    write(lab.project / ".opencode/opencode.json", {"mcp": {"local": server}})
    wanted = [
        Switch("unusedMcpServer:idle", "idle"),
        Switch("unusedMcpServer:memory", "memory", in_project=True),
        Switch("unusedMcpServer:local", "local", in_project=True),
        Switch("unusedTool:mcp__my_odd-srv_v2__rpc.error", "myoddsrvv2rpcerror"),
        Switch("unusedTool:mcp__extra__spare", "extraspare"),
    ]
    return switch_faults(lab, api, lambda: ask(lab, "hello"), wanted)


SCENARIOS = [history, switches, tour]
