"""What Claude Code's requests say: the bill, each call, and what each server added to each request."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from anthropic_api import CHARS_PER_TOKEN, blocks, prompt, tokens, tool_chars
from lab import Json, read_lines, tool_safe

READ, WRITTEN, PLAIN = "cache_read_input_tokens", "cache_creation_input_tokens", "input_tokens"


@dataclass
class Call:
    session: str
    tool: str
    result_tokens: int | None = None


def instructions(home: Path) -> dict[str, str]:
    """Only the transcripts say where a server's text ends. It counts where the wire has it too."""
    found: dict[str, str] = {}
    for path in home.glob(".claude/projects/*/*.jsonl"):
        for note in (line.get("attachment", {}) for line in read_lines(path)):
            if note.get("type") == "mcp_instructions_delta":
                found |= zip(map(tool_safe, note["addedNames"]), note["addedBlocks"], strict=True)
    return found


def server_parts(block: Json, tools: dict[str, Json], notes: dict[str, str]) -> Iterator[tuple[str, int]]:
    """The server and the characters of each schema, tool name or instruction in a block."""
    if "input_schema" in block and block["name"].startswith("mcp__"):
        yield block["name"].split("__")[1], tool_chars(block)
    elif block.get("type") == "text":
        for listed in re.finditer(r"^mcp__([\w-]+?)__[\w-]+$", block["text"], re.MULTILINE):
            yield listed[1], len(listed[0]) + 1
        yield from ((server, len(note)) for server, note in notes.items() if note in block["text"])
    elif block.get("type") == "tool_result":
        for name in (inner.get("tool_name", "") for inner in blocks(block.get("content", ""))):
            if name.startswith("mcp__") and name in tools:
                yield name.split("__")[1], tool_chars(tools[name])


class Truth:
    def __init__(self, exchanges: list[Json], home: Path) -> None:
        self.bill: Counter[str] = Counter()
        self.calls: dict[str, Call] = {}
        # For each request, each server's tokens by how they were billed.
        self.servers: list[dict[str, Counter[str]]] = []
        notes = instructions(home)
        for exchange in exchanges:
            usage = exchange["reply"]["usage"]
            self.bill.update({kind: usage[kind] for kind in (READ, WRITTEN, PLAIN, "output_tokens")})
            for block in exchange["reply"]["content"][1:]:
                self.calls[block["id"]] = Call(exchange["session"], block["name"])
            self.read_request(exchange["request"], usage, notes)

    def read_request(self, request: Json, usage: Json, notes: dict[str, str]) -> None:
        tools = {tool["name"]: tool for tool in request.get("tools", [])}
        servers: dict[str, Counter[str]] = defaultdict(Counter)
        at = 0
        for block in prompt(request):
            billed_as = READ if at < usage[READ] else WRITTEN if at < usage[READ] + usage[WRITTEN] else PLAIN
            at += tokens(block, tools)
            for server, chars in server_parts(block, tools, notes):
                servers[server][billed_as] += round(chars / CHARS_PER_TOKEN)
            if call := self.calls.get(block.get("tool_use_id", "")):
                call.result_tokens = tokens(block, tools)
        self.servers.append(servers)
