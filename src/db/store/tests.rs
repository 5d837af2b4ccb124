//! The rows against the same records merged in memory.

use super::*;
use crate::{
    db::{SILENT, open_empty},
    model::{Call, CallInput, ClientId, Key, Place, Response, ResponseKind, Thread, Usage},
    time::Time,
};

const ORIGIN: Origin = Origin {
    machine: "here",
    is_local: true,
};
/// The views, and all that is worked out from the rows, by what does not depend on row numbers.
const CONTENT: [&str; 4] = [
    "SELECT * FROM tool_calls",
    "SELECT * FROM responses",
    "SELECT session_id, calls, input_tokens, carried_tokens, cost FROM call_sums WHERE is_total",
    "SELECT session_id, responses, input, output, cost, built_in_calls FROM response_sums WHERE is_total",
];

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
        let thread = Thread::new(
            ClientId::new("agent"),
            turn.session.to_string(),
            String::new(),
        );
        let place = Place::new(thread, turn.number, Time(turn.number + turn.session), false);
        events.session(&place.thread, place.at);
        let key = Key::of(turn.number.to_le_bytes());
        let input = CallInput {
            tool: "Bash".to_owned(),
            chars: 40,
            ..CallInput::default()
        };
        events.calls.add(Call {
            input: Some(input),
            ..Call::new(key, place.clone())
        });
        let usage = Usage {
            output: turn.output,
            // The prompt grows, and starts again at every tenth turn.
            input: 1000 + 100 * (turn.number as u64 % 10),
            ..Usage::default()
        };
        let response = Response::new(key, place, ResponseKind::Turn, "claude-sonnet-4-6", usage);
        events.responses.add(response);
    }
    events
}

fn stored(
    batches: impl IntoIterator<Item = Events>,
    mut after_batch: impl FnMut(&mut Store, &Connection),
) -> Connection {
    let (conn, config) = (open_empty().unwrap(), UserConfig::empty());
    let mut store = Store::new(&conn, &config).unwrap();
    for mut batch in batches {
        store.add(&conn, &mut batch, ORIGIN).unwrap();
        after_batch(&mut store, &conn);
    }
    store.flush(&conn, SILENT).unwrap();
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
fn copies_become_one_costed_row_however_they_arrive_and_whenever_keys_are_flushed() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let turn = |_| Turn {
            number: random.i64(1..60),
            session: random.i64(0..6),
            output: random.u64(1..50),
        };
        let turns: Vec<_> = (0..150).map(turn).collect();
        let whole = stored([events(&turns)], |_, _| {});
        let split = stored(
            turns.chunks(random.usize(1..20)).map(events),
            |store, conn| {
                if random.u8(..4) == 0 {
                    store.flush(conn, SILENT).unwrap();
                }
            },
        );
        for sql in CONTENT {
            assert!(!lines(&whole, sql).is_empty());
            assert_eq!(lines(&split, sql), lines(&whole, sql), "seed {seed}");
        }
    }
}

#[test]
fn a_long_transaction_flushes_its_keys_on_the_way() {
    let turn = |number| Turn {
        number,
        session: number / 1000,
        output: 1,
    };
    let turns: Vec<_> = (0..=dedupe::FLUSH_THRESHOLD as i64).map(turn).collect();
    let mut has_flushed = Vec::new();
    stored([&turns[1..], &turns[..1]].map(events), |_, conn| {
        has_flushed.push(!lines(conn, "SELECT 1 FROM call_keys").is_empty());
    });
    assert_eq!(has_flushed, [false, true]);
}
