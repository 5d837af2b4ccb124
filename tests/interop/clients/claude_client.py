"""Claude Code in a lab: its settings, plugins and sessions."""

import json
import re
from datetime import date, timedelta
from pathlib import Path

from anthropic_api import AnthropicApi, Turn
from claude_truth import PLAIN, READ, WRITTEN, Truth
from lab import SERVERS, Json, Lab, write

KEY = "dummy-key-for-the-mock-only"
QUIET = (
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
)


def stub(*args: str) -> Json:
    return {"command": SERVERS[0], "args": [*SERVERS[1:], "stub", *args]}


def merge(path: Path, **fields: object) -> None:
    write(path, (json.loads(path.read_text()) if path.exists() else {}) | fields)


def write_skill(parent: Path, name: str) -> None:
    head = f"---\nname: {name}\ndescription: {'Does one small thing well. ' * 8}\n---\n"
    write(parent / "skills" / name / "SKILL.md", head + "Do it. " * 200 + "\n")


class Claude:
    def __init__(self, lab: Lab, plays: dict[str, list[Turn]], api: type[AnthropicApi] = AnthropicApi) -> None:
        self.lab, self.api = lab, api(lab.wire, plays)
        self.settings, self.state = lab.home / ".claude/settings.json", lab.home / ".claude.json"
        lab.env |= dict.fromkeys(QUIET, "1") | {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.api.url,
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "30000",  # Or slow servers would miss the first request.
        }
        merge(self.state, hasCompletedOnboarding=True, customApiKeyResponses={"approved": [KEY[-20:]]})
        self.configure_project()

    def configure_project(self, **entry: object) -> None:
        merge(self.state, projects={str(self.lab.project): {"hasTrustDialogAccepted": True, **entry}})

    def allow(self, *tools: str, **rules: list[str]) -> None:
        merge(self.settings, permissions={"defaultMode": "default", "allow": tools, **rules})

    def install_plugin(self, name: str, servers: Json) -> None:
        market = self.lab.home / "market"
        listing = [{"name": name, "source": f"./{name}", "description": "A test plugin"}]
        write(market / ".claude-plugin/marketplace.json", {"name": "lab", "owner": {"name": "lab"}, "plugins": listing})
        write(market / name / ".claude-plugin/plugin.json", {"name": name, "version": "1.0.0"})
        write(market / name / ".mcp.json", {"mcpServers": servers})
        write_skill(market / name, "tips")
        self.lab.run("claude", "plugin", "marketplace", "add", market, check=True)
        self.lab.run("claude", "plugin", "install", f"{name}@lab", check=True)

    def ask(self, prompt: str, *args: str, **env: str) -> str:
        """Runs one print-mode session, and returns its id."""
        answer = self.lab.run("claude", "-p", prompt, "--output-format", "json", *args, check=True, **env)
        return str(json.loads(answer)["session_id"])

    def first_prompt_tokens(self, session: str) -> int:
        usage = next(it["reply"]["usage"] for it in self.api.exchanges if it["session"] == session)
        return sum(usage[kind] for kind in (READ, WRITTEN, PLAIN))

    def backdate(self, session: str, days: int) -> None:
        """Adds a copy of a session for each of the last `days` days, under new ids."""
        path = next(self.lab.home.glob(f".claude/projects/*/{session}.jsonl"))
        for day in range(1, days + 1):
            path.with_stem(f"{session[:6]}{day:02x}{session[8:]}").write_text(copy_from(day, path.read_text()))

    def truth(self) -> Truth:
        return Truth(self.api.exchanges, self.lab.home)


def copy_from(days_ago: int, transcript: str) -> str:
    text = re.sub(r"\b[0-9a-f]{8}(?=-[0-9a-f]{4}-)", lambda found: f"{found[0][:6]}{days_ago:02x}", transcript)
    text = re.sub(r'"(msg|toolu|req)_', rf'"\1_{days_ago}x', text)
    return re.sub(r"\d{4}-\d\d-\d\d(?=T)", lambda day: str(date.fromisoformat(day[0]) - timedelta(days_ago)), text)
