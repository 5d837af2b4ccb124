"""The replay behind `compactWindow`, against real runs of the same work under those windows."""

import json
import sys
from collections import Counter

from anthropic_api import CHARS_PER_TOKEN, AnthropicApi, Turn
from claude_client import Claude, merge, stub
from lab import Faults, Json, Lab, compare

CALLS, RESULT_CHARS, SUMMARY_TOKENS = 110, 9000, 6000
WINDOWS = (200_000, 150_000)


class LongWork(AnthropicApi):
    """Makes the same calls in each session, however often it is compacted."""

    made: Counter[str] = Counter()

    def turn(self, request: Json) -> Turn:
        session = request["metadata"]["user_id"]
        if asks_for_summary(request) or not request.get("tools") or self.made[session] == CALLS:
            return []
        self.made[session] += 1
        return [("mcp__lab__text", {"chars": RESULT_CHARS + self.made[session]})]

    def reply(self, request: Json) -> Json:
        reply = super().reply(request)
        if asks_for_summary(request):
            reply["content"][0]["text"] = f"<summary>{'Work. ' * (SUMMARY_TOKENS * CHARS_PER_TOKEN // 6)}</summary>"
            reply["usage"]["output_tokens"] = SUMMARY_TOKENS
        return reply


def asks_for_summary(request: Json) -> bool:
    return "detailed summary" in json.dumps(request["messages"][-2:])


def two_windows(lab: Lab) -> Faults:
    """A session grows to 350,000 tokens. The same work then runs under each window."""
    claude = Claude(lab, {}, LongWork)
    merge(claude.state, mcpServers={"lab": stub("text")})
    claude.allow("mcp__lab")

    def run(window: int) -> tuple[float, int]:
        merge(claude.settings, autoCompactWindow=window)
        claude.api.cached.clear()
        session = claude.ask("Work", ENABLE_TOOL_SEARCH="false")
        summaries = sum(asks_for_summary(it["request"]) for it in claude.api.exchanges if it["session"] == session)
        return lab.answer("session", session)["session"]["cost_usd"], summaries

    whole, _ = run(1_000_000)
    promised = {window: lab.answer("apply", f"compactWindow:{window}", "--force")["saving_usd"] for window in WINDOWS}
    for window in WINDOWS:
        cost, summaries = run(window)
        print(f"{window}: promised {promised[window]:.2f}, saved {whole - cost:.2f} of {whole:.2f}", file=sys.stderr)
        if not summaries:
            yield f"the client did not compact under a window of {window}"
        # The replay keeps more after a summary than this client does, so it promises less.
        yield from compare(f"the cost replayed at {window}", whole - promised[window], cost, 0.15)
        if promised[window] > (whole - cost) * 1.05:
            yield f"at {window}, more was promised than was saved"


SCENARIOS = [two_windows]
