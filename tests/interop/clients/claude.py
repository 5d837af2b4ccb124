"""Claude Code: the bill, each result and each server's standing cost, and what `setup` installs."""

import json
from collections import Counter

from anthropic_api import Turn
from claude_client import Claude, merge, stub, write_skill
from claude_truth import PLAIN, READ, WRITTEN, Truth
from lab import Faults, Json, Lab, compare, complaints, eventually, write

# Named, so that these prices hold when the client's default model changes.
MODEL, USD_PER_TOKEN = "claude-opus-5-6", {PLAIN: 4e-6, WRITTEN: 5e-6, READ: 0.2e-6}
FORK = "00000000-0000-4000-8000-000000000000"  # Sorts before its parent, as half of all forks do.
STATUS_LINE = r"\d[\d.]*k: .*\blab \d+%.*\$[\d.]+ a request"

SUBAGENT = {"description": "Look", "prompt": "PLAY:sub", "subagent_type": "general-purpose", "run_in_background": False}
WORK: list[Turn] = [
    [("mcp__everything__echo", {"message": "hello"})],
    [("mcp__lab__text", {"chars": 6000})],
    [("mcp__lab__text", {"chars": 900}), ("mcp__memory__read_graph", {}), ("mcp__my_docs_v2__find", {"chars": 3000})],
    [("mcp__lab__fail", {})],
    [("mcp__lab__rpc_error", {})],
    [("mcp__lab__text", {"chars": 60_000})],
    [("mcp__lab__text", {"chars": 400_000})],
    [("mcp__lab__image", {})],
    [("mcp__files__list_allowed_directories", {})],
    [("mcp__plugin_kit_db__query", {"chars": 1500})],
    [("ReadMcpResourceTool", {"server": "library", "uri": "stub://note"})],
    [("mcp__guarded__ask", {})],
    [("mcp__guarded__hooked", {})],
    [("mcp__guarded__denied", {})],
    [("Skill", {"skill": "used"})],
    [("Agent", SUBAGENT)],
]
SEARCHED = sorted({name for turn in WORK for name, _ in turn if "mcp" in name.lower()})
MORE: Turn = [("mcp__lab__text", {"chars": 2100})]
PLAYS: dict[str, list[Turn]] = {
    "work": WORK,
    "work-searched": [[("ToolSearch", {"query": "select:" + ",".join(SEARCHED)})], *WORK],
    "sub": [[("mcp__lab__text", {"chars": 4500})], [("mcp__everything__get-sum", {"a": 1, "b": 2})]],
    "more": [MORE],
    "wait": [MORE, [("mcp__lab__text", {"chars": 4, "ms": 4000})], *[MORE] * 8],
    "large": [[("mcp__lab__text", {"chars": 30_000})], MORE],
}


def usage_faults(summary: Json, truth: Truth) -> Faults:
    for kind, count in truth.bill.items():
        yield from compare(kind, summary["usage"][kind], count)


def judge(lab: Lab, truth: Truth) -> Faults:
    summary = lab.answer("summary", "--period", "all")
    yield from complaints(summary)
    yield from usage_faults(summary, truth)
    rows = {row["id"]: row for row in lab.answer("query", "SELECT * FROM tool_calls")["rows"]}
    if not truth.calls:
        yield "the client made no call"
    if Counter(row["session_id"] for row in rows.values()) != Counter(call.session for call in truth.calls.values()):
        yield "calls are given to the wrong sessions"
    for key, call in truth.calls.items():
        if key not in rows:
            yield f"a call of {call.tool} is missing"
        elif call.tool.startswith("mcp__") and call.result_tokens is not None and rows[key]["is_measured"]:
            yield from compare(
                f"{call.tool}'s measured result", rows[key]["result_tokens"], call.result_tokens, 0.02, 2
            )


def startup_size_faults(lab: Lab, truth: Truth) -> Faults:
    records = lab.server_records()
    if "playwright" not in truth.servers[0]:
        yield "the first request does not name playwright's tools"
    for server, billed in truth.servers[0].items():
        got = records.get(server, {}).get("startup_tokens")
        yield from compare(f"{server}'s startup_tokens", got, billed.total(), 0.1, 15)


def startup_cost_faults(lab: Lab, truth: Truth, *servers: str) -> Faults:
    records = lab.server_records()
    for server in servers:
        paid = sum(request[server][kind] * usd for request in truth.servers for kind, usd in USD_PER_TOKEN.items())
        yield from compare(f"{server}'s startup_cost_usd", records.get(server, {}).get("startup_cost_usd"), paid, 0.1)


def hook(command: str, **fields: str) -> list[Json]:
    return [{**fields, "hooks": [{"type": "command", "command": command}]}]


def furnished(lab: Lab) -> Claude:
    """Servers in all four scopes, skills, hooks, permissions and an instruction file."""
    claude = Claude(lab, PLAYS)
    servers = {
        "everything": {"command": "mcp-server-everything"},
        "playwright": {"command": "playwright-mcp"},
        "lab": stub("text", "fail", "rpc_error", "image", "spare", "--instructions", "600"),
        "idle": stub("one", "two", "three", "--instructions", "1200"),
        "my docs.v2": stub("find", "--instructions", "300"),
        "guarded": stub("ask", "hooked", "denied"),
        "library": stub(),
        "broken": {"command": "false"},
    }
    merge(claude.state, mcpServers=servers)
    files = {"command": "mcp-server-filesystem", "args": [str(lab.project)]}
    write(lab.project / ".mcp.json", {"mcpServers": {"files": files, "quiet": stub("one", "two")}})
    claude.configure_project(mcpServers={"memory": {"command": "mcp-server-memory"}})
    allowed = ["everything", "lab", "my_docs_v2", "files", "memory", "plugin_kit_db", "guarded__hooked"]
    claude.allow("Skill", "ReadMcpResourceTool", *(f"mcp__{name}" for name in allowed), deny=["mcp__guarded__denied"])
    hooks = {
        "SessionStart": hook("yes 'Mind the style guide.' | head -30"),
        "PreToolUse": hook("echo not today >&2; exit 2", matcher="mcp__guarded__hooked"),
    }
    merge(claude.settings, enableAllProjectMcpServers=True, hooks=hooks, model=MODEL)
    for name in ("used", "unused"):
        write_skill(lab.home / ".claude", name)
    write(lab.project / "CLAUDE.md", "Keep functions short and name them well.\n" * 20)
    claude.install_plugin("kit", {"db": stub("query", "--instructions", "450"), "spare": stub("spare")})
    return claude


def with_one_server(lab: Lab) -> Claude:
    claude = Claude(lab, PLAYS)
    merge(claude.state, mcpServers={"lab": stub("text", "--instructions", "600")})
    claude.allow("mcp__lab")
    return claude


def tour(lab: Lab, play: str) -> Truth:
    """Every kind of call, then a resume, a fork and a compaction."""
    claude = furnished(lab)
    resume = ("--resume", claude.ask(f"PLAY:{play}"))
    claude.ask("PLAY:more", *resume)
    claude.ask("PLAY:more", *resume, "--fork-session", "--session-id", FORK)
    claude.ask("/compact", *resume)
    claude.ask("PLAY:more", *resume)
    return claude.truth()


def upfront(lab: Lab) -> Faults:
    """Every request carries every schema."""
    lab.env["ENABLE_TOOL_SEARCH"] = "false"
    truth = tour(lab, "work")
    yield from judge(lab, truth)
    yield from startup_size_faults(lab, truth)
    yield from startup_cost_faults(lab, truth, "playwright", "idle")


def deferred(lab: Lab) -> Faults:
    """Requests carry the tools' names, and a search loads their schemas."""
    lab.env["ENABLE_TOOL_SEARCH"] = "true"
    truth = tour(lab, "work-searched")
    yield from judge(lab, truth)
    yield from startup_size_faults(lab, truth)


def late(lab: Lab) -> Faults:
    """By default the client waits two seconds for servers. `slow` needs three, and is otherwise like `prompt`."""
    claude = Claude(lab, PLAYS)
    del lab.env["CLAUDE_CODE_MCP_STARTUP_WAIT_MS"]
    wordy = ("one", "two", "three", "--description", "2000")
    merge(claude.state, mcpServers={"lab": stub("text"), "prompt": stub(*wordy), "slow": stub(*wordy, "--delay", "3")})
    merge(claude.settings, model=MODEL)
    claude.allow("mcp__lab")
    for search in ("false", "true"):
        claude.ask("PLAY:wait", ENABLE_TOOL_SEARCH=search)
    truth = claude.truth()
    yield from judge(lab, truth)
    yield from startup_cost_faults(lab, truth, "slow")


def models(lab: Lab) -> Faults:
    """Whichever model an alias stands for has a price."""
    claude = with_one_server(lab)
    for model in ("default", "opus", "sonnet", "haiku", "fable", "claude-sonnet-5-5", "claude-sonnet-4-6"):
        claude.ask("PLAY:more", "--model", model, ENABLE_TOOL_SEARCH="true")
    yield from judge(lab, claude.truth())


def setup(lab: Lab) -> Faults:
    """After `setup`, a session's end syncs by itself, and a terminal session shows the status line."""
    claude = with_one_server(lab)
    before = claude.settings.read_text()
    lab.run(lab.product, "setup", "--write", "--statusline")
    if claude.settings.read_text() == before:
        yield "`setup --write --statusline` left settings.json as it was"
        return

    claude.ask("PLAY:more")
    truth = claude.truth()

    def unsynced() -> list[str]:
        stored = lab.run(lab.product, "summary", "--no-sync", "--period", "all", "--format", "json")
        return list(usage_faults(json.loads(stored), truth)) if stored else ["there is no database"]

    if not eventually(lambda: not unsynced(), 20):  # The hook outlives the client.
        yield from (f"after the session's end, {fault}" for fault in unsynced())

    # With a mode in its settings, the client offers another one in place of the status line.
    merge(claude.settings, permissions={"allow": ["mcp__lab"]})
    with lab.terminal("claude", "--permission-mode", "default", "PLAY:large") as terminal:
        terminal.wait_for("<summary>")
        if not terminal.shows(STATUS_LINE, 20):
            yield "the terminal shows no status line that names the server `lab`"


SCENARIOS = [late, upfront, deferred, setup, models]
