"""Homes that hold what the demo lacks: a long history, broken servers, missing prices, applies and a second machine."""

import json
from datetime import date, timedelta
from pathlib import Path

from scratch_home import DEMO_NOW, Home, Json

TODAY = date.fromisoformat(DEMO_NOW[:10])
PEAK_DAYS_AGO = 300
MARKUP = "</script><img src=x>"
LONG_SERVER = "an-internal-server-with-a-name-that-goes-on-and-on"
LONG_TOOL = "search_everything_that_anyone_has_ever_written_down"
SMALL_SERVERS = [f"small{number}" for number in range(9)]
PRICED, CHEAP, UNPRICED = "claude-opus-4-8", "claude-haiku-4-5", "/models/local.gguf"
TROUBLE = {"type": "deferred_tools_delta", "failedMcpServers": [{"name": "jira"}], "needsAuthMcpServers": ["claude.ai Drive"]}


def day(days_ago: int) -> str:
    return str(TODAY - timedelta(days=days_ago))


class Session:
    """One conversation, whose every request reads what the one before has cached."""

    def __init__(self, name: str, days_ago: int, model: str = PRICED) -> None:
        self.name, self.days_ago, self.model, self.context = f"id-{name}", days_ago, model, 0
        self.lines: list[Json] = []

    def add(self, kind: str, **fields: object) -> None:
        self.lines.append({"type": kind, "timestamp": f"{day(self.days_ago)}T03:00:{len(self.lines):02}Z", **fields})

    def load(self, servers: dict[str, int]) -> "Session":
        """Each server with the length of its instructions."""
        blocks = [f"## {name}\n{'x' * chars}" for name, chars in servers.items()]
        self.add("attachment", attachment={"type": "mcp_instructions_delta", "addedNames": [*servers], "addedBlocks": blocks})
        return self

    def respond(self, content: list[Json]) -> None:
        written = 500 if self.context else 20_000
        usage = {"input_tokens": 1, "output_tokens": 50, "cache_read_input_tokens": self.context, "cache_creation_input_tokens": written}
        self.context += written
        message = {"id": f"msg_{self.name}_{len(self.lines)}", "model": self.model, "content": content, "usage": usage}
        self.add("assistant", message=message)

    def call(self, tool: str, result_chars: int = 400, **arguments: str) -> "Session":
        call_id = f"toolu_{self.name}_{len(self.lines)}"
        self.respond([{"type": "tool_use", "id": call_id, "name": tool, "input": arguments or {"query": call_id}}])
        self.add("user", message={"content": [{"type": "tool_result", "tool_use_id": call_id, "content": "x" * result_chars}]})
        return self

    def log(self, home: Home, project: str = "app") -> None:
        self.respond([])
        (home.home / project).mkdir(exist_ok=True)
        home.log(self.name, [{**line, "cwd": str(home.home / project)} for line in self.lines])


def new_home(binary: Path, folder: Path) -> Home:
    return Home(binary, folder, MCP_USAGE_NOW=DEMO_NOW)


def daily_sessions(home: Home, days_ago: range, servers: dict[str, int]) -> None:
    for ago in days_ago:
        for project, own in (("app", {}), ("site", {"search": 800})):
            session = Session(f"{project}{ago}", ago).load({"costly": 4000, **servers, **own})
            session.add("attachment", attachment=TROUBLE)
            session.call("mcp__costly__ask").log(home, project)


def long_history(home: Home) -> None:
    """`costly` costs most, though `bulky` has the largest share. `search` is off in one project, and `retired` in all."""
    servers = {name: {"command": name} for name in ("costly", "idle", "twin", "jira", "search", "retired")}
    projects = {str(home.home / "app"): {"disabledMcpServers": ["search"]}, str(home.home / "site"): {}}
    (home.home / ".claude.json").write_text(json.dumps({"mcpServers": servers, "projects": projects}))
    (home.home / ".claude/settings.json").write_text(json.dumps({"deniedMcpServers": [{"serverName": "retired"}]}))

    Session("first", 479).call(f"mcp__{LONG_SERVER}__{LONG_TOOL}").call(f"mcp__{MARKUP}__{MARKUP}").log(home)
    Session("bulky", 200, CHEAP).call("mcp__bulky__dump", 39_000).log(home)
    peak = Session("peak", PEAK_DAYS_AGO)
    for server in SMALL_SERVERS:
        peak.call(f"mcp__{server}__ask")
    peak.log(home)
    Session("shell", 100).call("Bash", 4000, command="cat gone.rs").call("Bash", 400, command="rg needle").log(home)
    Session("unpriced", 1, UNPRICED).load({"costly": 4000, "idle": 1600}).call("mcp__costly__ask").log(home)
    Session("search", 50).call("mcp__search__find").log(home, "other")
    daily_sessions(home, range(30, 5, -1), {"idle": 1600, "twin": 400, "retired": 400})

    # Switching `twin` off wakes a plugin's larger copy of it.
    home.env["MCP_USAGE_NOW"] = f"{day(6)}T12:00:00Z"
    home.run("apply", "unusedMcpServer:twin", "--write")
    home.env["MCP_USAGE_NOW"] = DEMO_NOW
    daily_sessions(home, range(5, -1, -1), {"idle": 1600, "plugin:kit:twin": 2000})
    home.run("apply", "compactWindow:200000", "--force", "--write")


def add_machine(home: Home, other: Home, name: str, days_ago: int) -> None:
    config = other.home / ".config/mcp-usage/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'machine_name = "{name}"\n')
    Session(name, days_ago).call("mcp__costly__ask").log(other)
    other.run("sync")
    home.run("merge", other.db)


def without_prices(home: Home) -> None:
    for ago in range(3):
        session = Session(f"s{ago}", ago, UNPRICED).load({"docs": 800})
        session.add("attachment", attachment=TROUBLE)
        session.call("mcp__docs__read", 4000).log(home)


def with_wrong_clocks(home: Home) -> None:
    for name, ago in (("past", 2400), ("now", 1), ("future", -26_000), ("absurd", 700_000)):
        Session(name, ago).call("mcp__docs__read").log(home)
