# /// script
# requires-python = ">=3.11"
# dependencies = ["pipx==1.18.4", "uv==0.13.8"]
# ///
"""Runs `report` from each package that build.py made, as a new user would: outside the checkout, with no Rust."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

DEMO = Path(__file__).resolve().parent.parent / "fixtures/demo/.claude/projects"
SYSTEM_VARIABLES = ("SYSTEMROOT", "COMSPEC", "PATHEXT")  # Windows starts nothing without them.
PING = json.dumps({"jsonrpc": "2.0", "id": 7, "method": "ping"})

Command = Sequence[str | Path]


class NewUser:
    def __init__(self, home: Path) -> None:
        self.home = home
        folders = [folder for folder in os.get_exec_path() if not shutil.which("cargo", path=folder)]
        self.env = {name: os.environ[name] for name in SYSTEM_VARIABLES if name in os.environ}
        self.env |= dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP"), str(home))
        self.env |= {"PATH": os.pathsep.join(folders), "MCP_USAGE_DB": str(home / "usage.db")}
        # Nothing may come from a registry.
        self.env |= {"UV_OFFLINE": "1", "PIP_NO_INDEX": "1", "npm_config_offline": "true"}
        shutil.copytree(DEMO, home / "demo")

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        program = shutil.which(command[0], path=self.env["PATH"]) or sys.exit(f"`{command[0]}` is not on PATH")
        return subprocess.run(
            [program, *command[1:]], cwd=self.home, env=self.env, capture_output=True, encoding="utf-8", check=False
        )

    def check_report(self, runner: str, command: Command) -> None:
        start = time.monotonic()
        done = self.run(*command, "report", "--period", "all", "--root", "demo", "--format", "json")
        assert done.returncode == 0, f"{runner}: {done.stderr}"
        records = json.loads(done.stdout)["records"]
        assert any(record["server"] == "playwright" and record["calls"] for record in records), f"{runner}: {records}"
        print(f"{runner}: a report in {time.monotonic() - start:.1f} s")

    def serve(self, command: Command) -> subprocess.Popen[str]:
        """Starts the MCP server, and waits until it has answered a line of its input."""
        pipe = subprocess.PIPE
        server = subprocess.Popen([*command, "serve"], cwd=self.home, env=self.env, stdin=pipe, stdout=pipe, text=True)
        print(PING, file=server.stdin, flush=True)
        assert server.stdout and json.loads(server.stdout.readline())["id"] == 7
        return server


def check_launcher(user: NewUser, launcher: Path, platform: Path) -> None:
    command = [user.home / "node_modules/.bin/mcp-usage"]
    user.run("npm", "install", "--prefix", user.home, launcher).check_returncode()
    alone = user.run(*command, "--version")
    assert alone.returncode == 1 and "is not installed" in alone.stderr, alone

    user.run("npm", "install", "--prefix", user.home, platform).check_returncode()
    assert user.run(*command, "--no-such-flag").returncode == 2
    if sys.platform != "win32":
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            with user.serve(command) as server:
                server.send_signal(number)
                assert server.wait(30) == -number, f"{number.name}: {server.returncode}"
                # Its input is still open, so only the signal can have ended the binary.
                assert server.stdout and server.stdout.read() == ""
    print("the npm launcher passes on input, exit codes and signals")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: check.py DIST")
    dist = Path(sys.argv[1]).resolve()
    [wheel], [archive] = dist.glob("pypi/*"), dist.glob("archives/*")
    launcher, platform = sorted(dist.glob("npm/*"), key=lambda path: len(path.name))
    for package in (launcher, platform):
        with tarfile.open(package) as files:
            manifest = files.extractfile("package/package.json")
            assert manifest and "scripts" not in json.load(manifest), package

    with tempfile.TemporaryDirectory() as scratch:
        user = NewUser(Path(scratch).resolve())
        user.check_report("uvx", ["uvx", "--python", sys.executable, "--from", wheel, "mcp-usage"])
        user.check_report("pipx", ["pipx", "run", "--spec", wheel, "mcp-usage"])
        user.check_report("npx", ["npx", "--yes", "--package", launcher, "--package", platform, "mcp-usage"])
        shutil.unpack_archive(archive, user.home)
        folder = user.home / archive.name.removesuffix(".zip").removesuffix(".tar.gz")
        user.check_report("the archive", [folder / ("mcp-usage.exe" if os.name == "nt" else "mcp-usage")])
        check_launcher(user, launcher, platform)


if __name__ == "__main__":
    main()
