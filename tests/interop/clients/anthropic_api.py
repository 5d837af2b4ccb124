"""A scripted Anthropic Messages API that bills what it is sent.

A prompt holding `PLAY:<name>` picks a play, whose n-th turn answers the n-th request after it.
A block costs its characters / 3. A deferred tool costs nothing until a result refers to it.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from email.message import Message
from pathlib import Path

from lab import Json
from mock_api import MockApi, new_id

Turn = list[tuple[str, Json]]  # Parallel calls, each a tool name and its input.
CHARS_PER_TOKEN = 3
IMAGE_TOKENS = 400


def blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def tool_chars(tool: Json) -> int:
    schema = json.dumps(tool.get("input_schema", {}), ensure_ascii=False)
    return len(tool["name"]) + len(tool.get("description", "")) + len(schema)


def chars(block: Json, tools: dict[str, Json]) -> int:
    match block.get("type"):
        case "text":
            return len(block["text"])
        case "image":
            return IMAGE_TOKENS * CHARS_PER_TOKEN
        case "tool_use":
            return len(block["name"]) + len(json.dumps(block["input"], ensure_ascii=False))
        case "tool_result":
            return sum(chars(inner, tools) for inner in blocks(block.get("content", "")))
        case "tool_reference":
            return tool_chars(tools.get(block["tool_name"], {"name": ""}))
    return tool_chars(block) if "name" in block else len(json.dumps(block))


def tokens(block: Json, tools: dict[str, Json]) -> int:
    return -(-chars(block, tools) // CHARS_PER_TOKEN)


def prompt(request: Json) -> Iterator[Json]:
    """The billed blocks, in the order in which the API caches them."""
    yield from (tool for tool in request.get("tools", []) if not tool.get("defer_loading"))
    for block in blocks(request.get("system", [])):
        if not block["text"].startswith("x-anthropic-billing-header"):
            yield block
    for message in request["messages"]:
        yield from blocks(message["content"])


def events(reply: Json) -> Iterator[Json]:
    start = {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": reply | start}
    for index, block in enumerate(reply["content"]):
        empty: Json = {"text": ""}
        delta = {"type": "text_delta", "text": block.get("text")}
        if block["type"] == "tool_use":
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]}
    yield {"type": "message_stop"}


class AnthropicApi(MockApi):
    def __init__(self, log: Path, plays: dict[str, list[Turn]]) -> None:
        super().__init__(log)
        self.plays = plays
        self.cached: set[bytes] = set()

    def respond(self, path: str, headers: Message, request: Json) -> Json | str | None:
        match path.partition("?")[0]:
            case "/v1/messages/count_tokens":
                return {"input_tokens": sum(tokens(block, {}) for block in prompt(request))}
            case "/v1/messages":
                reply = self.reply(request)
                self.record(session=headers["X-Claude-Code-Session-Id"], request=request, reply=reply)
                if not request.get("stream"):
                    return reply
                return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events(reply))
        return None

    def usage(self, request: Json) -> Json:
        """Reads the longest cached prefix, and writes from there to the last breakpoint."""
        tools = {tool["name"]: tool for tool in request.get("tools", [])}
        digest, total, read, marked, ttl = hashlib.sha256(request["model"].encode()), 0, 0, 0, "5m"
        for block in prompt(request):
            plain = {key: value for key, value in block.items() if key != "cache_control"}
            digest.update(json.dumps(plain, sort_keys=True).encode())
            total += tokens(block, tools)
            if digest.digest() in self.cached:
                read = total
            if mark := block.get("cache_control"):
                self.cached.add(digest.digest())
                marked, ttl = total, mark.get("ttl", "5m")
        written = max(marked - read, 0)
        return {
            "input_tokens": total - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "cache_creation": {f"ephemeral_{t}_input_tokens": written * (t == ttl) for t in ("5m", "1h")},
        }

    def turn(self, request: Json) -> Turn:
        play: list[Turn] = []
        for message in request["messages"]:
            if message["role"] == "assistant":
                play = play[1:]
                continue
            for block in blocks(message["content"]):
                if names := re.findall(r"PLAY:([\w-]+)", block.get("text", "")):
                    play = self.plays.get(names[-1], [])
        return play[0] if play and request.get("tools") else []

    def reply(self, request: Json) -> Json:
        calls = [
            {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": arguments}
            for name, arguments in self.turn(request)
        ]
        content: list[Json] = [{"type": "text", "text": "Working." if calls else "<summary>Done.</summary>"}, *calls]
        return {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": self.usage(request) | {"output_tokens": sum(tokens(block, {}) for block in content)},
        }
