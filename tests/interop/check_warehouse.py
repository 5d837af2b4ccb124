"""Runs the SQL in docs/teams.md on overlapping exports, in DuckDB and in ClickHouse.

Both must give what mcp-usage gives from the merged database.

Usage: check_warehouse.py BINARY
"""

import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb
from chdb.session import Session  # type: ignore[import-untyped, unused-ignore]
from scratch_home import Home, Json

Query = Callable[[str], list[Json]]

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "teams.md"
# The window in the manual's setup blocks.
SINCE, UNTIL = "2026-10-01T00:00:00Z", "2026-11-01T00:00:00Z"
RECORD_KEYS = (
    "kind server tool calls errors input_tokens_est result_tokens_est sessions first last "
    "context_share config loaded_sessions never_called"
).split()
BILL = f"""
    SELECT model, count(*) AS responses, sum(input_tokens) AS input, sum(output_tokens) AS output,
        round(sum(cost_usd), 6) AS usd
    FROM responses WHERE responded_at >= '{SINCE[:10]}' AND responded_at < '{UNTIL[:10]}'
    GROUP BY model ORDER BY model"""


class Machine(Home):
    def configure(self, servers: list[str], disabled: list[str]) -> None:
        config = {
            "mcpServers": {name: {} for name in servers},
            "projects": {str(self.home / "app"): {"disabledMcpServers": disabled}},
        }
        (self.home / ".claude.json").write_text(json.dumps(config))


def call(name: str, tool: str, at: str, output: int = 5, model: str = "claude-sonnet-4-6") -> Json:
    block = {"type": "tool_use", "id": name, "name": tool, "input": {"query": name}}
    usage = {"input_tokens": 100, "output_tokens": output}
    message = {"id": f"msg_{name}_{at[:5]}", "model": model, "content": [block], "usage": usage}
    return {"type": "assistant", "timestamp": f"2026-{at}:00.250Z", "message": message}


def result(name: str, chars: int, at: str, is_error: bool = False) -> Json:
    block = {"type": "tool_result", "tool_use_id": name, "content": "x" * chars, "is_error": is_error}
    return {"type": "user", "timestamp": f"2026-{at}:30.000Z", "message": {"content": [block]}}


def load(name: str, servers: list[str], at: str) -> Json:
    attachment = {"type": "mcp_instructions_delta", "addedNames": servers}
    return {"type": "attachment", "uuid": name, "timestamp": f"2026-{at}:00.000Z", "attachment": attachment}


def overlap(ada: Machine, bob: Machine) -> None:
    """Every way in which two machines can hold copies of one record."""
    shared = [
        load("n1", ["gh", "docs server"], "10-02T09:00"),
        call("toolu_a", "mcp__gh__search", "10-02T23:59"),
        result("toolu_a", 400, "10-02T23:59"),
        call("toolu_b", "Bash", "10-03T00:01", model="unpriced-model"),
        result("toolu_b", 81, "10-03T00:01"),
        call("toolu_c", "mcp__gh__get_issue", "10-03T00:02", output=1),
    ]
    ada.log("shared", shared)
    finished = [call("toolu_c", "mcp__gh__get_issue", "10-03T00:02", 90), result("toolu_c", 37, "10-03T00:02", True)]
    bob.log("shared", shared + finished)

    # The fork's copies are in the window, and the first original is not.
    ada.log("parent", [
        load("n2", ["only-in-september"], "09-30T10:00"),
        call("toolu_d", "mcp__db__query", "09-30T10:00"),
        result("toolu_d", 1000, "09-30T10:00"),
        call("toolu_e", "mcp__gh__search", "10-04T10:00"),
        result("toolu_e", 50, "10-04T10:00"),
    ])
    copies = [call("toolu_d", "mcp__db__query", "10-04T08:00"), call("toolu_e", "mcp__gh__search", "10-04T09:00")]
    bob.log("fork", [{**line, "forkedFrom": {"sessionId": "parent"}} for line in copies] + [
        call("toolu_f", "mcp__db__query", "10-05T10:00"),
        call("toolu_g", "mcp__db__query", "11-01T00:00"),
    ])

    # A gateway's counter is the same id for different calls.
    for machine, session in (ada, "gateway-1"), (bob, "gateway-2"):
        machine.log(session, [
            load(session, ["gh"], "10-06T10:00"),
            call("call_0", "mcp__claude_ai_Docs__read", "10-06T10:00"),
            result("call_0", 9, "10-06T10:00"),
        ])

    ada.configure(["gh", "removed-later"], [])
    bob.configure(["gh", "unused"], ["claude.ai Gmail"])


def relayed(ada: Machine, bob: Machine) -> None:
    """Bob exports an old copy of Ada's history, with a config that she has since emptied."""
    overlap(ada, bob)
    ada.run("sync")
    bob.run("merge", ada.db)
    ada.configure([], [])
    ada.log("late", [call("toolu_h", "mcp__gh__search", "10-07T10:00"), result("toolu_h", 7, "10-07T10:00")])


def corrected(ada: Machine, bob: Machine) -> None:
    """Ada has lowered the figures of a transcript that Bob has as it was."""
    for machine, output, chars in (ada, 900, 4000), (bob, 900, 4000), (ada, 9, 40):
        line = call("toolu_a", "mcp__gh__search", "10-02T10:00", output)
        line["message"]["stop_reason"] = "tool_use"
        machine.log("shared", [line, result("toolu_a", chars, "10-02T10:00", chars > 40)])
        machine.run("sync", "--full")


def sparse(ada: Machine, bob: Machine) -> None:
    """No load and no config anywhere, and a machine with no history."""
    ada.log("only", [call("toolu_a", "mcp__gh__search", "10-02T10:00")])


@contextmanager
def in_duckdb(setup: str) -> Iterator[Query]:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.execute(setup)

        def query(sql: str) -> list[Json]:
            rows = db.execute(f"SELECT to_json(answer) FROM ({sql.rstrip().rstrip(';')}) answer").fetchall()
            return [json.loads(row) for (row,) in rows]

        yield query


@contextmanager
def in_clickhouse(setup: str) -> Iterator[Query]:
    db: Any = Session()  # type: ignore[no-untyped-call, unused-ignore]
    try:
        db.query(setup)
        db.query("SET output_format_json_quote_64bit_integers = 0, date_time_output_format = 'iso'")
        yield lambda sql: [json.loads(row) for row in db.query(sql, "JSONEachRow").data().splitlines()]
    finally:
        db.close()


def comparable(rows: list[Json]) -> list[Json]:
    """Each engine spells times in its own way."""

    def value(key: str, raw: Any) -> Any:
        return datetime.fromisoformat(raw).astimezone(UTC) if key in ("first", "last") and raw else raw

    return [{key: value(key, raw) for key, raw in row.items()} for row in rows]


def check(binary: Path, folder: Path, scenario: Callable[[Machine, Machine], None], *flags: str) -> None:
    blocks = dict(re.findall(r"```sql\n-- (\w+)\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL))
    ada, bob, hub = (Machine(binary, folder / name) for name in ("ada", "bob", "hub"))
    scenario(ada, bob)
    for machine in ada, bob:
        machine.run("export", str(folder / "exports" / machine.home.name), *flags)
    hub.run("merge", ada.db, bob.db)
    records = hub.run("report", "--no-sync", "--since", SINCE, "--until", UNTIL)["records"]
    expected = {
        "Records": [{key: record[key] for key in RECORD_KEYS} for record in records],
        "Bill": hub.run("query", "--no-sync", BILL)["rows"],
    }
    for engine, connect in ("DuckDB", in_duckdb), ("ClickHouse", in_clickhouse):
        with chdir(folder), connect(blocks[engine]) as query:
            for name, wanted in expected.items():
                found = query(blocks[name])
                label = " ".join([engine, name, scenario.__name__, *flags])
                if not wanted or comparable(found) != comparable(wanted):
                    sys.exit(f"{label}: expected\n{json.dumps(wanted, indent=1)}\nfound\n{json.dumps(found, indent=1)}")
                print(f"{label}: {len(found)} rows equal")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        # The engines keep files in the home folder.
        os.environ["HOME"] = scratch
        check(binary, Path(scratch, "1"), overlap)
        check(binary, Path(scratch, "2"), overlap, "--anonymize")
        check(binary, Path(scratch, "3"), relayed)
        check(binary, Path(scratch, "4"), sparse)
        check(binary, Path(scratch, "5"), corrected)


if __name__ == "__main__":
    main()
