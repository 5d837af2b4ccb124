"""MCP over stdio: `stub` is a small server, and `tap` runs any server and logs the calls that reach it."""

import argparse
import json
import subprocess
import sys
import threading
import time
from typing import Any

Json = dict[str, Any]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
SCHEMA = {"type": "object", "properties": {"chars": {"type": "number"}, "ms": {"type": "number"}}}


def rows(chars: int) -> str:
    return "".join(f"row {n:06} of a made-up table, all is well here\n" for n in range(chars // 40 + 1))[:chars]


def call(tool: str, arguments: Json) -> Json:
    """Every tool returns `chars` characters after `ms` milliseconds. A few names do more."""
    time.sleep(arguments.get("ms", 0) / 1000)
    if tool in ("rpc.error", "rpc_error"):
        return {"error": {"code": -32603, "message": "the backend is down"}}
    content = [{"type": "text", "text": rows(int(arguments.get("chars", 90)))}]
    if tool == "image":
        content.append({"type": "image", "data": PIXEL, "mimeType": "image/png"})
    return {"result": {"content": content, "isError": tool == "fail"}}


def answer(options: argparse.Namespace, method: str, params: Json) -> Json:
    match method:
        case "initialize":
            time.sleep(options.delay)
            about = {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}, "resources": {}},
                "serverInfo": {"name": "stub", "version": "1"},
            }
            return {"result": about | ({"instructions": rows(options.instructions)} if options.instructions else {})}
        case "tools/list":
            tool = {"description": rows(options.description), "inputSchema": SCHEMA}
            return {"result": {"tools": [tool | {"name": name} for name in options.tools]}}
        case "tools/call":
            return call(params["name"], params.get("arguments") or {})
        case "resources/list":
            return {"result": {"resources": [{"uri": "stub://note", "name": "note"}]}}
        case "resources/read":
            return {"result": {"contents": [{"uri": params["uri"], "text": rows(3000)}]}}
        case "ping":
            return {"result": {}}
    return {"error": {"code": -32601, "message": "no such method"}}


def stub(options: argparse.Namespace) -> None:
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message and "method" in message:
            reply = answer(options, message["method"], message.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)


def tap(options: argparse.Namespace) -> None:
    server = subprocess.Popen(options.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    calls: set[int | str] = set()

    def forward() -> None:
        for line in sys.stdin:
            message = json.loads(line)
            if message.get("method") == "tools/call":
                calls.add(message["id"])
            print(line, end="", file=server.stdin, flush=True)
        server.terminate()

    threading.Thread(target=forward, daemon=True).start()
    for line in server.stdout or []:
        message = json.loads(line)
        if "method" not in message and message.get("id") in calls:
            failed = "error" in message or bool(message["result"].get("isError"))
            with open(options.log, "a") as log:
                print(json.dumps({"server": options.name, "failed": failed}), file=log)
        print(line, end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(required=True)
    mode = modes.add_parser("stub")
    mode.set_defaults(run=stub)
    mode.add_argument("tools", nargs="*")
    mode.add_argument("--instructions", type=int, default=0, help="characters of instructions")
    mode.add_argument("--description", type=int, default=300, help="characters of each tool's description")
    mode.add_argument("--delay", type=float, default=0, help="seconds before it answers `initialize`")
    mode = modes.add_parser("tap")
    mode.set_defaults(run=tap)
    mode.add_argument("name")
    mode.add_argument("log")
    mode.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
