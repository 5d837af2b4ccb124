"""Runs the real coding clients against a mock model, and holds mcp-usage to what went over the wire.

Each scenario has a scratch home, a dummy key, and namespaces of its own in which there is only
loopback. It needs Linux, Node.js 20, git, tmux, `unshare` and `ip`.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from scenario import SCENARIOS

# Each client once, both of Claude Code's ways of listing tools, the advice loop and config. Longest first.
DEFAULT = [
    "codex/code",
    "claude/setup",
    "claude/upfront",
    "claude/deferred",
    "opencode/tour",
    "gemini/tour",
    "copilot/tour",
    "advice/loop",
    "config/elsewhere",
]
PROGRAMS = ("node", "git", "tmux", "ip", "unshare", "sh")
# The process namespace ends whatever a client leaves running.
SEAL = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
AT_ONCE = 2


def search_path() -> str:
    """The folders of the programs that scenarios need, and no others."""
    folders = []
    for name in PROGRAMS:
        found = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
        if found is None:
            sys.exit(f"the real-client check needs `{name}`, which is not installed")
        folders.append(str(Path(found).parent))
    return ":".join(dict.fromkeys(folders))


def require_namespaces(path: str) -> None:
    command = [*SEAL, "ip", "link", "set", "lo", "up"]
    probe = subprocess.run(command, env={"PATH": path}, check=False, capture_output=True, text=True)
    if probe.returncode:
        sys.exit(
            "the real-client check needs user namespaces to keep the clients offline, and this machine "
            f"refuses them: {probe.stderr.strip()}\n"
            "On Ubuntu, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` allows them; "
            "a container may need to be privileged."
        )


def holds(name: str, binary: Path, npm: Path, out: Path, path: str) -> bool:
    start = time.monotonic()
    script = Path(__file__).with_name("scenario.py")
    command = [*SEAL, sys.executable, "-B", *map(str, (script, name, binary, npm, out / name))]
    done = subprocess.run(command, env={"PATH": path}, check=False, capture_output=True, text=True)
    faults = "".join(f"FAIL {name}: {fault}\n" for fault in done.stdout.splitlines())
    verdict = "FAILED" if done.returncode else "ok"
    print(f"{faults}{done.stderr}{name}: {verdict} in {time.monotonic() - start:.0f} s\n", end="", flush=True)
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("npm", type=Path, help="the folder that install.sh filled")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"a group, or one of: {', '.join(SCENARIOS)}")
    parser.add_argument("--all", action="store_true", help="every scenario, not only the default ones")
    parser.add_argument("--keep", action="store_true", help="keep the homes and logs even if all pass")
    options = parser.parse_args()
    names = list(SCENARIOS) if options.all else [] if options.names else DEFAULT
    for wanted in options.names:
        found = [name for name in SCENARIOS if wanted in (name, name.partition("/")[0])]
        if not found:
            parser.error(f"no scenario or group is named {wanted}")
        names += [name for name in found if name not in names]
    if not (options.npm / "node_modules/.bin").is_dir():
        parser.error(f"the clients are not in {options.npm}; install.sh puts them there")

    path = search_path()
    require_namespaces(path)
    # Not under the checkout: clients read instructions and servers from every folder above theirs.
    out = Path(tempfile.mkdtemp(prefix="clients-")).resolve()
    run = partial(holds, binary=options.binary.resolve(), npm=options.npm.resolve(), out=out, path=path)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = list(pool.map(run, names))
    if options.keep or not all(results):
        print(f"Each scenario's home, commands.log and wire.jsonl are in {out}")
    else:
        shutil.rmtree(out)
    print(f"clients: {sum(results)} passed, {results.count(False)} failed")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
