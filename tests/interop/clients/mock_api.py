"""A model API on loopback that logs every exchange. Its subclasses script the replies and bill them."""

import json
import threading
import uuid
from abc import ABC, abstractmethod
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from lab import Json


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


class MockApi(ThreadingHTTPServer, ABC):
    def __init__(self, log: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.log = f"http://127.0.0.1:{self.server_port}", log
        self.exchanges: list[Json] = []
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @abstractmethod
    def respond(self, path: str, headers: Message, request: Json) -> Json | str | None:
        """A JSON reply, the text of an event stream, or None for an unknown path."""

    def record(self, **exchange: object) -> None:
        self.exchanges.append(exchange)
        with self.log.open("a") as log:
            print(json.dumps(exchange), file=log)


class Handler(BaseHTTPRequestHandler):
    server: MockApi

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            reply = self.server.respond(self.path, self.headers, request)
        if reply is None:
            return self.send_error(404)
        body = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if isinstance(reply, str) else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("request-id", new_id("req"))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
