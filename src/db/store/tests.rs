//! The rows against the same records merged in memory.

use super::*;
use crate::{
    db::{SILENT, open_empty},
    model::{
        Call, CallInput, CallResult, ClientId, Key, Outcome, Place, Response, ResponseKind, Thread,
        Usage,
    },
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
    statement: i64,
    parser_version: u32,
}

fn events(turns: &[Turn]) -> Events {
    let mut events = Events::default();
    for turn in turns {
        let thread = Thread::new(
            ClientId::new("agent"),
            turn.session.to_string(),
            String::new(),
        );
        let place = Place {
            parser_version: turn.parser_version,
            ..Place::new(thread, turn.number, Time(turn.number + turn.session), false)
        };
        events.session(&place.thread, place.at);
        let key = Key::of(turn.number.to_le_bytes());
        let input = CallInput {
            tool: "Bash".into(),
            chars: 40,
            ..CallInput::default()
        };
        let result = CallResult {
            chars: 4 * turn.output,
            images: 0,
            hash: 0,
            outcome: Outcome::Ok,
            error_kind: None,
            oversized: false,
            at: None,
            duration_ms: None,
        };
        events.calls.add(Call {
            statement: turn.statement,
            result: Some(result),
            result_parser_version: turn.parser_version,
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
        events.responses.add(Response {
            statement: turn.statement,
            ..response
        });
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
fn the_newest_parsers_latest_statement_is_costed_however_its_copies_arrive() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let turn = |_| Turn {
            number: random.i64(1..60),
            session: random.i64(0..6),
            output: random.u64(1..50),
            statement: random.i64(0..3),
            parser_version: random.u32(1..3),
        };
        let mut turns: Vec<_> = (0..150).map(turn).collect();
        let whole = stored([events(&turns)], |_, _| {});
        let mut latest = std::collections::BTreeMap::new();
        for turn in &turns {
            let rank = latest.entry(turn.number).or_insert((0, 0, 0));
            *rank = (turn.parser_version, turn.statement, turn.output).max(*rank);
        }
        let sums = "SELECT sum(output_tokens), (SELECT sum(result_tokens_est) FROM tool_calls) FROM responses";
        let expected: u64 = latest.values().map(|(_, _, output)| output).sum();
        assert_eq!(
            whole.query_row(sums, [], |row| row.try_into()),
            Ok((expected, expected))
        );

        random.shuffle(&mut turns);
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
        statement: 0,
        parser_version: 1,
    };
    let turns: Vec<_> = (0..=dedupe::FLUSH_THRESHOLD as i64).map(turn).collect();
    let mut has_flushed = Vec::new();
    stored([&turns[1..], &turns[..1]].map(events), |_, conn| {
        has_flushed.push(!lines(conn, "SELECT 1 FROM call_keys").is_empty());
    });
    assert_eq!(has_flushed, [false, true]);
}
