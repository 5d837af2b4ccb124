"""Plays one scenario and prints its faults. check.py starts it in namespaces of its own."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import advice
import claude
import codex
import compaction
import copilot
import gemini
import opencode
from lab import Faults, Lab

SCENARIOS: dict[str, Callable[[Lab], Faults]] = {
    f"{play.__module__}/{play.__name__}": play
    for group in (codex, copilot, opencode, gemini, claude, advice, compaction)
    for play in group.SCENARIOS
}


def main() -> None:
    if os.getpid() != 1:
        sys.exit("run check.py, which keeps the clients offline")
    name, binary, npm, folder = sys.argv[1:]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    faults = list(SCENARIOS[name](Lab(Path(folder), Path(binary), Path(npm))))
    for fault in faults:
        print(fault)
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
