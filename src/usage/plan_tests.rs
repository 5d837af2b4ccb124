//! Guards the query plans by counting SQLite's steps, which unlike time are the same on any machine.

use super::{Filter, History, perf, report, summary, trends};
use crate::{
    db::{Origin, SILENT, Writable, Writer},
    model::{
        Attachment, Call, CallInput, Changes, ClientId, Events, Item, ItemKind, Key, Place,
        Response, ResponseKind, Thread, Usage,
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
    let thread = Thread::new(ClientId::new("any"), day.to_string(), String::new());
    let mut events = Events::default();
    for turn in turns {
        let (key, at) = (
            Key::of(format!("{day}/{turn}")),
            NOW.plus_ms(turn - day * DAY_MS),
        );
        let place = Place::new(thread.clone(), at.0, at, false);
        events.session(&thread, at);
        let input = CallInput {
            tool: "mcp__gh__search".into(),
            ..CallInput::default()
        };
        events.calls.add(Call {
            input: Some(input),
            ..Call::new(key, place.clone())
        });
        events.attachments.add(Attachment::new(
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
            ResponseKind::Turn,
            ["claude-opus-5", "mine"][turn as usize % 2],
            usage,
        );
        response.is_fresh = turn == 0;
        if turn % TURNS_BETWEEN_COMPACTIONS == 1 {
            response.changes = Changes::COMPACTION;
        }
        events.responses.add(response);
    }
    events
}

fn open(path: &std::path::Path) -> Writable {
    Writable::open(path, &UserConfig::empty(), Writable::PATIENCE, SILENT).unwrap()
}

fn write(db: &mut Writable, batches: impl IntoIterator<Item = Events>) {
    let config = UserConfig::empty();
    let mut writer = Writer::begin(db, &config).unwrap();
    for events in batches {
        writer
            .write(
                events,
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
    let steps_with = |days, is_narrowed: bool| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("usage.db");
        let mut db = open(&path);
        write(&mut db, (1..days).map(|day| turns(day, 0..10)));
        let machine = "INSERT INTO machines (id, name, changed_at) VALUES ('m', 'm', 0)";
        db.conn.execute_batch(machine).unwrap();
        // Without the log, an analysis stays on one connection.
        db.conn
            .pragma_update(None, "journal_mode", "DELETE")
            .unwrap();
        let mut history = History::at(path, UserConfig::empty().into()).unwrap();
        let steps = count_steps(history.conn_mut());
        let filter = Filter {
            now: NOW,
            window: Window::last_days(30, NOW),
            client: is_narrowed.then(|| ClientId::new("any")),
            machine: is_narrowed.then(|| "m".to_owned()),
            ..Filter::default()
        };
        [
            report::report(&history, &filter, Default::default(), |_, _| Ok(())).map(|_| steps()),
            summary::summary(&history, &filter).map(|_| steps()),
            trends::trends(&history, &filter, Step::Day).map(|_| steps()),
            perf::perf(&history, &filter, None).map(|_| steps()),
        ]
        .map(Result::unwrap)
    };
    for is_narrowed in [false, true] {
        let (month, year) = (steps_with(31, is_narrowed), steps_with(365, is_narrowed));
        let mut pairs = month.iter().zip(year);
        assert!(
            pairs.all(|(month, year)| year * 10 <= month * 11),
            "{month:?} {year:?}"
        );
    }
}

#[test]
fn a_long_thread_adds_no_work_to_an_append() {
    let steps_after = |length| {
        let folder = tempfile::tempdir().unwrap();
        let mut db = open(&folder.path().join("usage.db"));
        write(&mut db, [turns(1, 0..length)]);
        let steps = count_steps(&mut db.conn);
        write(&mut db, [turns(1, length..length + 1)]);
        steps()
    };
    let (short, long) = (steps_after(250), steps_after(5050));
    assert!(long * 10 <= short * 11, "{short} {long}");
}

#[test]
fn every_query_runs_as_it_stands() {
    let conn = crate::db::open_empty().unwrap();
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/usage/sql");
    for file in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let sql = std::fs::read_to_string(&file).unwrap();
        let takes_filter = sql.contains("/* filter */") || !sql.contains(":since");
        assert!(conn.prepare(&sql).is_ok() && takes_filter, "{file:?}");
    }
}
