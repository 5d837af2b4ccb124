"""A scratch home in which a client and the product run, and the ways of finding fault with an answer."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Faults = Iterator[str]

PATIENCE = 60  # Seconds to wait for something that should take a few.
SERVERS = [sys.executable, str(Path(__file__).resolve().with_name("servers.py"))]


def write(path: Path, content: str | Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def eventually(condition: Callable[[], object], seconds: float = PATIENCE) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True


def compare(what: str, got: float | None, want: float, share: float = 0, slack: float = 0) -> Faults:
    if got is None or abs(got - want) > share * want + slack:
        yield f"{what} is {got}, on the wire {want:.7g}"


def complaints(summary: Json) -> Faults:
    yield from (f"unpriced: {model}" for model in summary["unpriced_models"])
    yield from (f"warning: {warning}" for warning in summary["warnings"])


def tool_safe(server: str) -> str:
    """A server's name as it stands in the names of its tools."""
    return re.sub(r"[^\w-]", "_", server)


class Lab:
    def __init__(self, folder: Path, product: Path, npm: Path) -> None:
        self.folder, self.product, self.bin = folder, product, npm / "node_modules/.bin"
        self.home, self.project, self.tmp = folder / "home", folder / "home/shop", folder / "tmp"
        self.wire = folder / "wire.jsonl"
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:{os.environ['PATH']}",
            "TMPDIR": str(self.tmp),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "MEMORY_FILE_PATH": str(self.tmp / "memory.jsonl"),
        }
        self.tmp.mkdir(parents=True)
        write(self.project / "notes.txt", "".join(f"note {n}: restock the shelves\n" for n in range(60)))
        self.run("git", "init", "-q", "-b", "main")

    def run(self, *command: str | Path, check: bool = False, **env: str) -> str:
        """Runs a command in the project, logs it, and returns its output."""
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=3 * PATIENCE,
            check=False,
        )
        with (self.folder / "commands.log").open("a") as log:
            print("$", *command, f"# exit {done.returncode}\n{done.stdout}{done.stderr}", file=log)
        if check:
            done.check_returncode()
        return done.stdout

    def answer(self, *args: str) -> Json:
        """The product's answer to a command."""
        return dict(json.loads(self.run(self.product, *args, "--format", "json", check=True)))

    def server_records(self) -> dict[str, Json]:
        records = self.answer("report", "--period", "all")["records"]
        return {record["server"]: record for record in records if record["kind"] == "server"}

    @contextmanager
    def terminal(self, *command: str) -> Iterator["Terminal"]:
        """Runs a client in a terminal, and hangs up on it afterwards."""
        terminal = Terminal(self)
        pid = terminal.tmux("new-session", "-dP", "-F", "#{pane_pid}", "-x", "150", "-y", "60", "env", *command)
        yield terminal
        os.killpg(int(pid), signal.SIGHUP)
        terminal.wait_for(r"\A\Z")  # The screen goes when the client has ended.


class Terminal:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab

    def tmux(self, *args: str) -> str:
        return self.lab.run("tmux", "-f", os.devnull, "-S", self.lab.tmp / "tmux", *args)

    def shows(self, pattern: str, seconds: float = PATIENCE) -> bool:
        return eventually(lambda: re.search(pattern, self.tmux("capture-pane", "-p")), seconds)

    def wait_for(self, pattern: str) -> None:
        if not self.shows(pattern):
            raise TimeoutError(f"the terminal never showed {pattern!r}; commands.log has its screens")

    def enter(self, line: str) -> None:
        self.tmux("send-keys", "-l", line)
        self.wait_for(re.escape(line))
        time.sleep(0.5)  # An Enter right behind the text would count as part of a paste.
        self.tmux("send-keys", "Enter")
