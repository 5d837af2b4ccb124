"""Lists and calls every tool with the official MCP client, in both kinds of handshake.

Usage: check_mcp.py BINARY
"""

import asyncio
import json
from typing import Literal

from mcp import Client, StdioServerParameters
from mcp.types import TextContent
from scratch_home import Home, Json, demo_home

UNUSED = [{"kind": "unusedMcpServer", "target": "claude_ai_Linear"}]
# Each tool's arguments, and a field that its answer must fill. Apply comes before rollback.
CALLS: dict[str, tuple[Json, str]] = {
    "get_mcp_usage": ({"period": "month"}, "records"),
    "get_session_analytics": ({"period": "all"}, "models"),
    "get_usage_trends": ({"days": 14}, "periods"),
    "get_session_stats": ({}, "session"),
    "analyze_perf": ({"window": "7d", "top": 5}, "tools"),
    "query_usage": ({"sql": "PRAGMA table_info(tool_calls)"}, "rows"),
    "get_startup_context_audit": ({}, "recommendations"),
    "apply_startup_recommendations": ({"requests": UNUSED, "dry_run": False}, "backup_id"),
    "rollback_startup_recommendations": ({}, "files"),
    "audit_config": ({}, "findings"),
    "get_optimization_report": ({"period": "month"}, "findings"),
    "get_real_savings": ({"period": "all", "server": "github"}, "files"),
    "benchmark_project": ({"queries": 2, "seed": 7}, "source_files"),
    "get_coverage_report": ({}, "dependencies"),
}


async def text_of(client: Client, tool: str, arguments: Json, fails: bool = False) -> str:
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert isinstance(content, TextContent) and result.is_error == fails, result
    return content.text


async def check(home: Home, mode: Literal["auto", "legacy"]) -> None:
    (home.home / "CLAUDE.md").write_text("Start from `src/gone.py`.\n")
    (home.home / "app.py").write_text("def main() -> None:\n    main()\n")
    (home.home / "requirements.txt").write_text("playwright\n")
    server = StdioServerParameters(command=str(home.binary), args=["serve"], env=home.env, cwd=home.home)
    async with Client(server, mode=mode, read_timeout_seconds=60) as client:
        listed = await client.list_tools()
        assert {tool.name for tool in listed.tools} == CALLS.keys()
        assert "`month`" in await text_of(client, "get_mcp_usage", {"period": "year"}, fails=True)
        for tool, (arguments, field) in CALLS.items():
            text = await text_of(client, tool, arguments)
            assert json.loads(text)[field], f"{tool}: {text}"
            assert len(text) < 4 * 4000, f"{tool}: {len(text)} characters"
        assert "\n|" in await text_of(client, "benchmark_project", {"format": "markdown"})
        print(f"MCP {client.protocol_version}: listed and called {len(CALLS)} tools")


def main() -> None:
    for mode in ("auto", "legacy"):
        with demo_home() as home:
            asyncio.run(check(home, mode))


if __name__ == "__main__":
    main()
