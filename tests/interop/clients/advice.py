"""In Claude Code, `apply --all` takes off the first prompt what `optimize` promised, and `rollback` restores it."""

import time

from claude_client import Claude, merge, stub, write_skill
from lab import Faults, Lab, compare, write

SLACK_TOKENS = 60


def take_advice(claude: Claude, least_share: float = 0) -> Faults:
    """22 days of one idle session; then all advice that has no trade-off is taken, checked and taken back."""
    lab, session = claude.lab, claude.ask("Hello")
    claude.backdate(session, 22)
    promised = lab.answer("optimize").get("saving_tokens_per_start")
    lab.run(lab.product, "apply", "--all", "--write")
    since = [claude.ask("Hello") for _ in range(3)]
    applied = lab.answer("optimize").get("applied") or [{}]
    lab.run(lab.product, "rollback")
    undone = claude.ask("Hello", "--no-session-persistence")

    before, after, restored = map(claude.first_prompt_tokens, (session, since[0], undone))
    saved, measured = before - after, applied[0].get("measured_tokens_per_start")
    yield from compare("the promised saving a start", promised, saved, 0.1, SLACK_TOKENS)
    yield from compare("the saving found afterwards", measured, saved, 0.1, SLACK_TOKENS)
    yield from compare("the prompt after rollback", restored, before, 0, SLACK_TOKENS)
    if saved < least_share * before:
        yield f"the first prompt went from {before} to {after}"


def loop(lab: Lab) -> Faults:
    """An idle server, plugin, agent and skill, beside the client's own optional tools."""
    claude = Claude(lab, {})
    merge(claude.state, mcpServers={"idle": stub("one", "two", "--instructions", "1200")})
    agent = f"---\nname: big\ndescription: {'Reviews at length. ' * 100}\n---\nDo it.\n"
    write(lab.home / ".claude/agents/big.md", agent)
    write_skill(lab.home / ".claude", "unused")
    claude.install_plugin("kit", {"db": stub("query", "--instructions", "900")})
    return take_advice(claude, least_share=0.25)


def backfire(lab: Lab) -> Faults:
    """Denying this server wakes the plugin's twin, and hiding `workflow-authoring` lengthens a tool's description."""
    claude = Claude(lab, {})
    playwright = {"playwright": {"command": "playwright-mcp"}}
    merge(claude.state, mcpServers=playwright)
    claude.install_plugin("kit", playwright)
    return take_advice(claude)


def crowded(lab: Lab) -> Faults:
    """More skills than the listing has room for, so hiding a few only makes room for others."""
    claude = Claude(lab, {})
    for number in range(200):
        write_skill(lab.home / ".claude", f"s{number}")
    used = {"usageCount": 9, "lastUsedAt": int(time.time() * 1000)}
    merge(claude.state, skillUsage={f"s{number}": used for number in range(20, 200)})
    return take_advice(claude)


SCENARIOS = [loop, backfire, crowded]
