//! The rows against the same records merged in memory.

use super::*;
use crate::{
    db::open_empty,
    model::{Call, Client, Key, Place, Request, Response, Thread, Usage},
    settings::UserConfig,
    time::Time,
};
use std::sync::Arc;

const ORIGIN: Origin = Origin {
    machine: "here",
    is_local: true,
};

/// A response and its call, as one of many sessions has them.
#[derive(Clone, Copy)]
struct Turn {
    number: i64,
    session: i64,
    output: u64,
}

fn events(turns: &[Turn]) -> Events {
    let mut events = Events::default();
    for turn in turns {
        let place = Place {
            thread: Arc::new(Thread {
                client: Client::ClaudeCode,
                session: turn.session.to_string(),
                agent: String::new(),
                is_ordered: true,
            }),
            position: turn.number,
            at: Time(turn.number + turn.session),
            inherited: false,
        };
        events.session(&place.thread, place.at);
        let key = Key::of(turn.number.to_le_bytes());
        let request = Request {
            tool: "Bash".to_owned(),
            chars: 40,
            ..Request::default()
        };
        events.calls.add(Call {
            request: Some(request),
            ..Call::new(key, place.clone())
        });
        let usage = Usage {
            output: turn.output,
            // The prompt grows, and starts again at every tenth turn.
            input: 1000 + 100 * (turn.number as u64 % 10),
            ..Usage::default()
        };
        let response = Response::new(key, place, "claude-sonnet-4-6", usage);
        events.responses.add(response);
    }
    events
}

fn stored(batches: &[&[Turn]], mut after_batch: impl FnMut(&mut Store, &Connection)) -> Connection {
    let (conn, config) = (open_empty().unwrap(), UserConfig::default());
    let mut store = Store::new(&conn, Catalog::new(&config).unwrap()).unwrap();
    for batch in batches {
        store.add(&conn, &events(batch), ORIGIN).unwrap();
        after_batch(&mut store, &conn);
    }
    store.settle(&conn).unwrap();
    conn
}

fn lines(conn: &Connection, sql: &str) -> Vec<String> {
    let mut select = conn.prepare(sql).unwrap();
    let rows = select.query_map([], |row| Ok(format!("{row:?}"))).unwrap();
    let mut lines: Vec<_> = rows.map(Result::unwrap).collect();
    lines.sort();
    lines
}

#[test]
fn copies_become_one_costed_row_however_they_arrive_and_whenever_keys_are_filed() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let turn = |_| Turn {
            number: random.i64(1..60),
            session: random.i64(0..6),
            output: random.u64(1..50),
        };
        let turns: Vec<_> = (0..150).map(turn).collect();
        let whole = stored(&[&turns], |_, _| {});
        let batches: Vec<_> = turns.chunks(random.usize(1..20)).collect();
        let split = stored(&batches, |store, conn| {
            if random.u8(..4) == 0 {
                store.settle(conn).unwrap();
            }
        });

        for sql in ["SELECT * FROM tool_calls", "SELECT * FROM responses"] {
            assert_eq!(lines(&split, sql), lines(&whole, sql), "seed {seed}");
        }
        let stale_totals = "SELECT * FROM threads t WHERE calls <> (SELECT count(*) FROM call_rows WHERE thread = t.id)";
        assert_eq!(lines(&split, stale_totals), [""; 0], "seed {seed}");
    }
}

#[test]
fn a_long_transaction_files_its_keys_on_the_way() {
    let turn = |number| Turn {
        number,
        session: number / 1000,
        output: 1,
    };
    let turns: Vec<_> = (0..=copies::KEYS_WORTH_A_SWEEP as i64).map(turn).collect();
    let mut has_filed = Vec::new();
    stored(&[&turns[1..], &turns[..1]], |_, conn| {
        has_filed.push(!lines(conn, "SELECT 1 FROM call_keys").is_empty());
    });
    assert_eq!(has_filed, [false, true]);
}
