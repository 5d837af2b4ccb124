//! Guards the query plans by counting SQLite's steps, which unlike time are the same on any machine.

use super::{Filter, History, ledger::CallCost, perf, report, session, summary, trends};
use crate::{
    db::{Catalog, Origin, Writable, Writer},
    model::{
        Call, Changes, Client, Events, Item, ItemKind, Key, Note, Place, Request, Response, Thread,
        Usage,
    },
    settings::UserConfig,
    time::{DAY_MS, Step, Time, Window},
};
use rusqlite::Connection;
use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

const NOW: Time = Time(1000 * DAY_MS);
const TURNS_BETWEEN_COMPACTIONS: i64 = 20;

/// Turns of the session that took place `day` days ago.
fn turns(day: i64, turns: Range<i64>) -> Events {
    let thread = Arc::new(Thread {
        client: Client::ClaudeCode,
        session: day.to_string(),
        agent: String::new(),
        is_ordered: true,
    });
    let mut events = Events::default();
    for turn in turns {
        let (key, at) = (
            Key::of(format!("{day}/{turn}")),
            NOW.plus_ms(turn - day * DAY_MS),
        );
        let place = Place {
            thread: thread.clone(),
            position: at.0,
            at,
            inherited: false,
        };
        events.session(&thread, at);
        let request = Request {
            tool: "mcp__gh__search".to_owned(),
            ..Request::default()
        };
        events.calls.add(Call {
            request: Some(request),
            ..Call::new(key, place.clone())
        });
        events.notes.add(Note::new(
            key,
            place.clone(),
            vec![Item::new(ItemKind::Instructions, "gh", 9)],
        ));
        let usage = Usage {
            input: 100,
            ..Usage::default()
        };
        // One model has no price, which takes the answers down a further path.
        let mut response = Response::new(
            key,
            place,
            ["claude-opus-5", "mine"][turn as usize % 2],
            usage,
        );
        response.opening_chars = (turn == 0).then_some(0);
        if turn % TURNS_BETWEEN_COMPACTIONS == 1 {
            response.changes = Changes::COMPACTION;
        }
        events.responses.add(response);
    }
    events
}

fn write(conn: &mut Connection, batches: impl IntoIterator<Item = Events>) {
    let config = UserConfig::default();
    let mut writer = Writer::begin(conn, Catalog::new(&config).unwrap()).unwrap();
    for events in batches {
        writer
            .write(
                &events,
                Origin {
                    machine: "m",
                    is_local: true,
                },
            )
            .unwrap();
    }
    writer.commit().unwrap();
}

fn count_steps(conn: &mut Connection) -> impl Fn() -> u64 + use<> {
    let steps = Arc::new(AtomicU64::new(0));
    let counter = steps.clone();
    let count = move || {
        counter.fetch_add(1, Ordering::Relaxed);
        false
    };
    conn.progress_handler(1, Some(count)).unwrap();
    move || steps.swap(0, Ordering::Relaxed)
}

#[test]
fn older_history_adds_no_work_to_a_months_answers() {
    let steps_with = |days| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("usage.db");
        let mut db = Writable::open(&path).unwrap();
        write(&mut db.conn, (1..days).map(|day| turns(day, 0..10)));
        // Without the log, an analysis stays on one connection.
        db.conn
            .pragma_update(None, "journal_mode", "DELETE")
            .unwrap();
        let mut history = History::open(&path).unwrap();
        let steps = count_steps(history.conn_mut());
        let filter = Filter {
            now: NOW,
            window: Window::last_days(30, NOW),
            ..Filter::default()
        };
        [
            report::report(&history, &filter).map(|_| steps()),
            summary::summary(&history, &filter).map(|_| steps()),
            trends::trends(&history, &filter, Step::Day).map(|_| steps()),
            perf::perf(&history, &filter, None).map(|_| steps()),
            session::pick(&history, &filter, None).map(|_| steps()),
        ]
        .map(Result::unwrap)
    };
    let (month, year) = (steps_with(31), steps_with(365));
    assert!(
        month
            .iter()
            .zip(year)
            .all(|(month, year)| year * 10 <= month * 11),
        "{month:?} {year:?}"
    );
}

#[test]
fn a_long_thread_adds_no_work_to_an_append() {
    let steps_after = |length| {
        let folder = tempfile::tempdir().unwrap();
        let mut db = Writable::open(&folder.path().join("usage.db")).unwrap();
        write(&mut db.conn, [turns(1, 0..length)]);
        let steps = count_steps(&mut db.conn);
        write(&mut db.conn, [turns(1, length..length + 1)]);
        steps()
    };
    let (short, long) = (steps_after(50), steps_after(5050));
    assert!(long * 10 <= short * 11, "{short} {long}");
}

#[test]
fn a_report_passes_over_built_in_calls_and_priced_responses() {
    let history = History::open("no such file".as_ref()).unwrap();
    let plan = |sql: &str| {
        let mut explain = history
            .conn()
            .prepare(&format!("EXPLAIN QUERY PLAN {sql}"))
            .unwrap();
        let steps = explain
            .query_map([], |row| row.get::<_, String>(3))
            .unwrap();
        steps.map(Result::unwrap).collect::<String>()
    };
    let calls = format!(
        "SELECT {}, input_tokens_est, result_tokens_est FROM sized_calls WHERE thread = 1 AND is_mcp",
        CallCost::COLUMNS
    );
    assert!(
        plan(&calls).contains("COVERING INDEX mcp_calls"),
        "{}",
        plan(&calls)
    );
    let unpriced = "SELECT model, at FROM priced_responses WHERE thread = 1 AND cost IS NULL";
    assert!(
        plan(unpriced).contains("COVERING INDEX unpriced_responses"),
        "{}",
        plan(unpriced)
    );
}
