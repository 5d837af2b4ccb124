"""A scratch home, and the binary running in it with no other environment."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]

DEMO = Path(__file__).resolve().parents[2] / "fixtures" / "demo"
DEMO_NOW = "2026-10-01T12:00:00Z"


class Home:
    def __init__(self, binary: Path, home: Path, **env: str) -> None:
        self.binary, self.home, self.db = binary, home, str(home / "usage.db")
        self.env = {"HOME": str(home), "MCP_USAGE_DB": self.db, "TZ": "Asia/Tokyo", **env}
        self.env["MCP_USAGE_SYSTEM_ROOT"] = str(home)
        (home / ".claude/projects/app").mkdir(parents=True)

    def run(self, *args: str) -> Json:
        command = [str(self.binary), *args, "--format", "json"]
        done = subprocess.run(command, env=self.env, cwd=self.home, check=True, stdout=subprocess.PIPE)
        answer: Json = json.loads(done.stdout)
        return answer

    def log(self, session: str, lines: list[Json]) -> None:
        text = "".join(json.dumps({"sessionId": session, "cwd": "/code/app", **line}) + "\n" for line in lines)
        (self.home / f".claude/projects/app/{session}.jsonl").write_text(text)


@contextmanager
def demo_home() -> Iterator[Home]:
    """A copy of the demo home, for the binary named on the command line."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(DEMO, scratch, dirs_exist_ok=True)
        yield Home(Path(sys.argv[1]).resolve(), Path(scratch).resolve(), MCP_USAGE_NOW=DEMO_NOW)
