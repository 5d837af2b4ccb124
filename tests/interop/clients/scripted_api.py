"""A scripted model API in three dialects: OpenAI's Responses, chat completions and Gemini's.

A prompt that holds `[[name]]` plays the script of that name, one step per request. Usage is
computed from the request as it came: four characters are a token, an image is 800, and the prefix
shared with an earlier request is cached in blocks of 128.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path
from typing import Any

from lab import Json
from mock_api import MockApi

IMAGE_TOKENS, CACHE_BLOCK = 800, 128
TEXT_KEYS = {"text", "content", "output", "error", "name", "arguments", "input", "encrypted_content"}
OBJECT_KEYS = {"tools", "args", "arguments", "response"}


@dataclass
class Call:
    """A tool call. With `server`, the name is looked up among the tools that the request offers."""

    name: str
    args: Json | str = field(default_factory=dict)
    server: str = ""


Step = str | list[Call]
Script = list[Step | Callable[[Json], Step]]


def tokens(value: Any, key: str = "") -> int:
    if key in OBJECT_KEYS and value and not isinstance(value, str):
        return len(json.dumps(value)) // 4
    if isinstance(value, dict):
        if "image_url" in value or "inlineData" in value:
            return IMAGE_TOKENS
        return sum(tokens(inner, name) for name, inner in value.items())
    if isinstance(value, list):
        return sum(tokens(inner, key) for inner in value)
    return len(value) // 4 if isinstance(value, str) and key in TEXT_KEYS else 0


def items(request: Json) -> list[Json]:
    return list(request.get("input") or request.get("messages") or request.get("contents") or [])


def offered(value: Any, space: str = "") -> Iterator[tuple[str, str]]:
    """The namespace and name of each tool that is defined anywhere in a request."""
    if isinstance(value, list):
        for inner in value:
            yield from offered(inner, space)
    elif isinstance(value, dict):
        if value.get("type") == "namespace":
            yield from offered(value["tools"], value["name"])
        elif "name" in value and "description" in value:
            yield space, value["name"]
        else:
            yield from offered(list(value.values()), space)


def resolve(call: Call, request: Json) -> tuple[str, str]:
    def bare(name: str) -> str:
        return re.sub(r"[\W_]", "", name)

    for space, name in offered(request):
        if bare(space + name).endswith(bare(call.server + call.name)) and (call.server or name == call.name):
            return space, name
    return "", f"{call.server}_{call.name}" if call.server else call.name


def responses(step: Step, request: Json, tag: str, usage: dict[str, int]) -> list[Json]:
    thought = {"type": "reasoning", "id": f"rs_{tag}", "summary": []}
    out: list[Json] = [thought | {"encrypted_content": "r" * 4 * usage["reasoning"]}]
    if isinstance(step, str):
        text = [{"type": "output_text", "text": step, "annotations": []}]
        out.append({"type": "message", "id": f"msg_{tag}", "role": "assistant", "content": text})
    for index, call in enumerate([] if isinstance(step, str) else step):
        space, name = resolve(call, request)
        item = {"id": f"fc_{tag}_{index}", "call_id": f"call_{tag}_{index}"}
        named = {"name": name} | ({"namespace": space} if space else {})
        if name == "tool_search":
            out.append(item | {"type": "tool_search_call", "execution": "client", "arguments": call.args})
        elif isinstance(call.args, str):
            out.append(item | named | {"type": "custom_tool_call", "input": call.args})
        else:
            out.append(item | named | {"type": "function_call", "arguments": json.dumps(call.args)})
    usage["output"] = tokens(out)
    counts = {
        "input_tokens": usage["input"],
        "input_tokens_details": {"cached_tokens": usage["cached"]},
        "output_tokens": usage["output"],
        "output_tokens_details": {"reasoning_tokens": usage["reasoning"]},
        "total_tokens": usage["input"] + usage["output"],
    }
    return [
        {"type": "response.created", "response": {"id": f"resp_{tag}"}},
        *({"type": "response.output_item.done", "output_index": at, "item": item} for at, item in enumerate(out)),
        {"type": "response.completed", "response": {"id": f"resp_{tag}", "output": out, "usage": counts}},
    ]


def chat(step: Step, request: Json, tag: str, usage: dict[str, int]) -> list[Json]:
    message: Json = {"role": "assistant", "content": step if isinstance(step, str) else None}
    for index, call in enumerate([] if isinstance(step, str) else step):
        function = {"name": resolve(call, request)[1], "arguments": json.dumps(call.args)}
        entry = {"index": index, "id": f"call_{tag}_{index}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(entry)
    usage["output"] = tokens(message) + usage["reasoning"]
    counts = {
        "prompt_tokens": usage["input"],
        "prompt_tokens_details": {"cached_tokens": usage["cached"]},
        "completion_tokens": usage["output"],
        "completion_tokens_details": {"reasoning_tokens": usage["reasoning"]},
        "total_tokens": usage["input"] + usage["output"],
    }
    head = {"id": f"chatcmpl-{tag}", "object": "chat.completion.chunk", "created": 0, "model": request["model"]}
    end = {"index": 0, "finish_reason": "stop" if isinstance(step, str) else "tool_calls"}
    if not request.get("stream"):
        return [head | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": counts}]
    return [
        head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        head | {"choices": [end | {"delta": {}}], "usage": counts},
    ]


def gemini(step: Step, request: Json, tag: str, usage: dict[str, int]) -> list[Json]:
    parts: list[Json] = [{"text": step}] if isinstance(step, str) else []
    for call in [] if isinstance(step, str) else step:
        parts.append({"functionCall": {"name": resolve(call, request)[1], "args": call.args}})
    parts[0]["thoughtSignature"] = "c2ln"
    usage["output"] = tokens(parts) + usage["reasoning"]
    counts = {
        "promptTokenCount": usage["input"],
        "cachedContentTokenCount": usage["cached"],
        "candidatesTokenCount": tokens(parts),
        "thoughtsTokenCount": usage["reasoning"],
        "totalTokenCount": usage["input"] + usage["output"],
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
    return [{"candidates": [candidate], "usageMetadata": counts, "responseId": tag}]


class ScriptedApi(MockApi):
    """`side` answers a request outside the scripts, such as for a title or summary, or gives None."""

    def __init__(self, log: Path, scripts: dict[str, Script], side: Callable[[Json], str | None]) -> None:
        super().__init__(log)
        self.scripts, self.side = {name: list(steps) for name, steps in scripts.items()}, side
        self.prompts: list[list[Json]] = []

    def respond(self, path: str, headers: Message, request: Json) -> Json | str:
        system = request.get("instructions") or request.get("systemInstruction")
        prompt: list[Json] = [{"tools": request.get("tools")}, {"text": system}, *items(request)]
        if "countTokens" in path:
            return {"totalTokens": tokens(prompt)}
        usage = {"input": tokens(prompt), "cached": self.cached(prompt), "reasoning": 10 + tokens(prompt) % 23}
        self.prompts.append(prompt)
        script, step = self.step(request)
        dialect = gemini if "contents" in request else chat if "messages" in request else responses
        events = dialect(step, request, f"mock{len(self.prompts):03}", usage)
        self.record(script=script, usage=usage, request=request, reply=events)
        if not (request.get("stream") or "alt=sse" in path):
            return events[0]
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return stream + ("data: [DONE]\n\n" if dialect is chat else "")

    def cached(self, prompt: list[Json]) -> int:
        shared = (
            next((at for at, (ours, theirs) in enumerate(zip(prompt, earlier)) if ours != theirs), len(earlier))
            for earlier in self.prompts
        )
        return tokens(prompt[: max(shared, default=0)]) // CACHE_BLOCK * CACHE_BLOCK

    def step(self, request: Json) -> tuple[str, Step]:
        if (text := self.side(request)) is not None:
            return "side", text
        said = [item for item in items(request) if item.get("role") == "user" or item.get("type") == "agent_message"]
        for name in reversed(re.findall(r"\[\[(\w+)\]\]", json.dumps(said))):
            if self.scripts.get(name):
                step = self.scripts[name].pop(0)
                return name, step(request) if callable(step) else step
        return "unscripted", "Nothing more to do."
