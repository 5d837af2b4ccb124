"""The product reads config as the clients do, and each switch that it offers shrinks their requests."""

import json
import re
from pathlib import Path

from anthropic_api import prompt
from claude_client import Claude, merge, stub, write_skill
from codex import CODE_MODEL, ask, configure, side
from lab import SERVERS, Faults, Json, Lab, tool_safe, write
from scripted_api import ScriptedApi

OPTIONAL_TOOLS = "CronCreate EnterWorktree ListAgents Monitor ReportFindings ScheduleWakeup Workflow".split()


def differ(what: str, got: set[str], sent: set[str]) -> Faults:
    if got != sent or not sent:
        yield f"{what} are {sorted(got)}, on the wire {sorted(sent)}"


def first_request(claude: Claude, text: str = "Hello") -> Json:
    session = claude.ask(text)
    return dict(next(it["request"] for it in claude.api.exchanges if it["session"] == session))


def take(lab: Lab, *request: str | Path) -> None:
    outcome = lab.answer("apply", *map(str, request), "--force", "--write")["outcomes"][0]
    if outcome["status"] != "applied":
        raise RuntimeError(f"{request}: {outcome['reason']}")


def elsewhere(lab: Lab) -> Faults:
    """Servers and instructions in less usual places, for a session in a folder below the project."""
    claude, root, below = Claude(lab, {}), lab.project, lab.project / "packages/web"
    for folder, names in ((lab.home, ["above"]), (root, ["root", "rejected"]), (below, ["below"])):
        write(folder / ".mcp.json", {"mcpServers": {name: stub(name) for name in names}})
    manifest = {"name": "loose", "mcpServers": {"inline": stub("inline")}}
    write(lab.home / ".claude/skills/any/.claude-plugin/plugin.json", manifest)
    claude.install_plugin("kit", {"mute": stub("mute")})
    merge(claude.state, mcpServers={name: stub(name) for name in ("own", "denied", "toggled")})
    claude.configure_project(disabledMcpServers=["toggled"])
    command = [stub("denied")["command"], *stub("denied")["args"]]
    merge(claude.settings, deniedMcpServers=[{"serverCommand": command}])
    write(root / ".claude/settings.local.json", {"disabledMcpjsonServers": ["rejected", "own"]})
    files = {
        lab.home / ".claude/CLAUDE.md": "@~/mine.md",
        lab.home / "mine.md": "",
        root / "CLAUDE.md": "@outside.md",
        root / "outside.md": "",
        root / ".claude/rules/team/style.md": "",
        below / "AGENTS.md": "",
        below / "MEMORY.md": "",
        below / "CLAUDE.local.md": "`@AGENTS.md` @notes.md",
        below / "notes.md": "",
    }
    for path, text in files.items():
        write(path, f"FILE({path}) {text}\n")
    write(root / ".claude/rules/ts.md", f"---\npaths: **/*.ts\n---\nFILE({root}/.claude/rules/ts.md)\n")
    lab.project = below

    def loaded() -> tuple[set[str], set[str]]:
        text = json.dumps(list(prompt(first_request(claude))))
        return set(re.findall(r"mcp__(\w+?)__", text)), set(re.findall(r"FILE\((.*?)\)", text))

    servers, instructions = loaded()
    enabled = {name for name, record in lab.server_records().items() if record["config"] == "enabled"}
    yield from differ("the enabled servers", enabled, servers)
    listed = {file["path"] for file in lab.answer("startup", "--project", str(below))["instruction_files"]}
    yield from differ("the instruction files", listed, instructions)
    for server in ("above", "below", "plugin_kit_mute", "plugin_loose_inline"):
        take(lab, f"unusedMcpServer:{server}", "--project", root)
    yield from differ("the servers left", {"own", "root"}, loaded()[0])


def claude_switches(lab: Lab) -> Faults:
    """Takes each switch in turn. None may leave the request as large, or lengthen a tool."""
    claude = Claude(lab, {})
    merge(claude.state, mcpServers={"idle": stub("one"), "eager": stub("one", "a.b") | {"alwaysLoad": True}})
    write(lab.home / ".claude/agents/big.md", "---\nname: big\ndescription: Reviews: at length.\n---\nDo it.\n")
    write(lab.home / ".claude/commands/git/push.md", "---\ndescription: Pushes the branch.\n---\nDo it.\n")
    write_skill(lab.home / ".claude", "unused")
    claude.install_plugin("kit", {"db": stub("query")})
    write(lab.home / "market/kit/agents/tester.md", "---\nname: tester\ndescription: Tests.\n---\nDo it.\n")
    write(lab.project / ".claude/settings.json", {"enabledPlugins": {"kit@lab": True}})
    lab.env["ENABLE_TOOL_SEARCH"] = "false"

    def sizes() -> tuple[int, dict[str, int]]:
        request = first_request(claude)
        tools = {tool["name"]: len(json.dumps(tool)) for tool in request["tools"]}
        return len(json.dumps(list(prompt(request)))), tools

    size, tools = sizes()
    for request in (
        *(f"unusedTool:{tool}" for tool in (*OPTIONAL_TOOLS, "CronDelete", "CronList", "ExitWorktree")),
        *(f"unusedSkill:{skill}" for skill in ("unused", "git:push", "simplify", "workflow-authoring")),
        "unusedTool:mcp__eager__a_b",
        "unusedAgent:big",
        "unusedAgent:kit:tester",
        "unusedPlugin:kit@lab",
        "unusedMcpServer:idle",
        "deferTools:all",
        "deferTools:eager",
    ):
        take(lab, request)
        before, (size, now) = size, sizes()
        grown = [name for name in now if now[name] > tools.get(name, now[name])]
        if size >= before or grown:
            yield f"{request} took the request from {before} to {size} characters, and lengthened {grown}"
        tools = now
    for life in ("1h", "5m"):
        lab.env["ENABLE_PROMPT_CACHING_1H"] = "1" if life == "5m" else "0"
        take(lab, f"cacheTtl:{life}")
        if ('"ttl": "1h"' in json.dumps(first_request(claude))) != (life == "1h"):
            yield f"cacheTtl:{life} did not set the cache's lifetime"


def codex_switches(lab: Lab) -> Faults:
    """A server of the user, of a project and of a plugin is switched off, and Codex still starts."""
    api = ScriptedApi(lab.wire, {}, side)
    configure(lab, api)
    user, market = lab.home / ".codex/config.toml", lab.home / "market"
    write(user, user.read_text().replace("plugins = false", "plugins = true"))
    command, *args = *SERVERS, "stub", "lookup"
    own = f'[mcp_servers.own]\ncommand = "{command}"\nargs = {json.dumps(args)}\nrequired = true\n'
    write(lab.project / ".codex/config.toml", f"[mcp_servers.off]\nenabled = true\nrequired = true\n{own}")
    listing = [{"name": "kit", "source": {"source": "local", "path": "./kit"}}]
    write(market / ".agents/plugins/marketplace.json", {"name": "lab", "plugins": listing})
    write(market / "kit/.codex-plugin/plugin.json", {"name": "kit", "version": "1.0.0"})
    write(market / "kit/.mcp.json", {"mcpServers": {"db": stub("lookup") | {"required": True}}})
    lab.run("codex", "plugin", "marketplace", "add", market, check=True)
    lab.run("codex", "plugin", "add", "kit@lab", check=True)

    def loaded() -> set[str]:
        ask(lab, "none", *CODE_MODEL)
        return set(re.findall(r"- mcp__(\w+)", json.dumps(api.exchanges[-1]["request"])))

    servers, records = loaded(), lab.server_records()
    enabled = {name for name, it in records.items() if it["config"] != "none" and not it["disabled_everywhere"]}
    yield from differ("the enabled servers", {tool_safe(it).replace("-", "_") for it in enabled - {"broken"}}, servers)
    for server in ("idle", "db", "off"):
        take(lab, f"unusedMcpServer:{server}")
    for server in ("docs", "own"):
        take(lab, f"unusedMcpServer:{server}", "--project", lab.project)
    yield from differ("the servers left", servers - {"idle", "db", "off", "docs", "own"}, loaded())
    lab.run(lab.product, "rollback", check=True)
    yield from differ("the servers after one rollback", servers - {"idle", "db", "off", "docs"}, loaded())


SCENARIOS = [claude_switches, codex_switches, elsewhere]
