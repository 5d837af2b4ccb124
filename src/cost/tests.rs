//! The ledger and the replay, on known answers and on arbitrary threads.

use super::{
    prices::Rates,
    replay::{Recording, Scenario, SummarySize},
    *,
};
use crate::{
    model::{Changes, Money, Usage},
    time::{MINUTE_MS, Time, Window},
};
use proptest::prelude::*;
use strum::VariantArray;

/// A token costs 100 nanodollars as input.
const RATES: Rates = Rates {
    input: 100_000,
    output: 500_000,
    cache_read: 10_000,
    cache_write_5m: 125_000,
    cache_write_1h: 200_000,
    web_search: 0,
};

fn priced(position: i64, minute: i64, usage: Usage) -> Request {
    Request {
        position,
        at: Time(minute * MINUTE_MS),
        usage,
        rates: Some(RATES),
        cost: Some(bill(&usage, &RATES)),
        is_fresh: position == 1,
        ..Request::default()
    }
}

/// Each with its minute, cache read and cache write.
fn thread(turns: &[(i64, u64, u64)]) -> Vec<Request> {
    let usage = |cache_read, cache_write_5m| Usage {
        cache_read,
        cache_write_5m,
        output: 10,
        ..Usage::default()
    };
    (1..)
        .zip(turns)
        .map(|(position, &(minute, read, write))| priced(position, minute, usage(read, write)))
        .collect()
}

fn call(position: i64, input_tokens: u64, result_tokens: u64) -> CallSize {
    CallSize {
        position,
        input_chars: 4 * input_tokens,
        result: Some((4 * result_tokens, 0)),
        ..CallSize::default()
    }
}

fn entries(is_ordered: bool, stretches: &[Stretch]) -> Entries {
    let (mut ledger, mut entries) = (Ledger::new(is_ordered), Entries::default());
    for &stretch in stretches {
        ledger = postcard::from_bytes(&postcard::to_stdvec(&ledger).unwrap()).unwrap();
        ledger.advance(stretch, &mut entries);
    }
    ledger.finish(&mut entries);
    entries
}

fn replayed(requests: &[Request], block: u64, scenario: Scenario) -> Money {
    Recording::new(requests, block, Window::default())
        .replay(&scenario)
        .cost
}

#[test]
fn a_result_is_written_read_and_written_again_until_the_prompt_shrinks() {
    let requests = thread(&[
        (0, 0, 1000),
        (0, 1000, 110),
        (0, 1110, 10),
        (0, 0, 1130),
        (0, 0, 900),
    ]);
    let (_, total) = entries(
        true,
        &[Stretch {
            requests: &requests,
            calls: &[call(1, 4, 96)],
            attachments: &[],
        }],
    )
    .tools[0];
    assert_eq!(
        (total.carried_tokens, total.cost),
        (Some(300), Some(Money(4 * 500 + 100 * (125 + 10 + 125))))
    );
}

#[test]
fn an_hours_cache_turns_a_pauses_write_into_a_read() {
    let requests = thread(&[(0, 0, 1000), (10, 0, 1200), (100, 0, 1200)]);
    let hour = Scenario {
        is_cache_long: Some(true),
        ..Scenario::default()
    };
    assert_eq!(
        replayed(&requests, 0, hour),
        Money(1000 * 200 + (1000 * 10 + 200 * 200) + 1200 * 200)
    );
}

#[test]
fn five_minutes_lose_what_an_hour_kept() {
    let usage = |cache_read, cache_write_1h| Usage {
        cache_read,
        cache_write_1h,
        ..Usage::default()
    };
    let requests = [
        priced(1, 0, usage(0, 1000)),
        priced(2, 1, usage(1000, 100)),
        priced(3, 20, usage(1100, 100)),
    ];
    let short = Scenario {
        is_cache_long: Some(false),
        ..Scenario::default()
    };
    assert_eq!(
        replayed(&requests, 0, short),
        Money(1000 * 125 + (1000 * 10 + 100 * 125) + 1200 * 125)
    );
}

#[test]
fn a_compaction_reads_the_context_writes_a_summary_and_carries_less() {
    let requests = thread(&[(0, 0, 100), (0, 100, 900), (0, 1000, 50)]);
    let scenario = Scenario {
        compact_above: Some(800),
        summary: SummarySize {
            output: 20,
            kept: 200,
        },
        ..Scenario::default()
    };
    let (summary, next) = (100 * 10 + 900 * 125 + 20 * 500, 100 * 10 + 200 * 125);
    assert_eq!(
        replayed(&requests, 100, scenario),
        Money(100 * 125 + summary + next + (300 * 10 + 50 * 125))
    );
}

fn any_thread() -> impl Strategy<Value = Vec<Request>> {
    let turn = (
        0..90_i64,
        [0..4000_u64, 0..3000, 0..3000, 1..500, 0..300],
        prop::bool::weighted(0.1),
        0..2000_u64,
    );
    prop::collection::vec(turn, 1..14).prop_map(|turns| {
        let mut minute = 0;
        let request = |(position, (pause, counts, compaction, user_chars)): (
            i64,
            (i64, [u64; 5], bool, u64),
        )| {
            let [cache_read, cache_write_5m, cache_write_1h, input, output] = counts;
            minute += pause;
            let usage = Usage {
                cache_read,
                cache_write_5m,
                cache_write_1h,
                input,
                output,
                ..Usage::default()
            };
            Request {
                changes: Changes {
                    compaction,
                    ..Changes::NONE
                },
                user_chars,
                ..priced(position, minute, usage)
            }
        };
        (1..).zip(turns).map(request).collect()
    })
}

fn any_calls() -> impl Strategy<Value = Vec<CallSize>> {
    prop::collection::vec((0..15_i64, 0..3000_u64, 0..3000_u64), 0..20).prop_map(|mut calls| {
        calls.sort_unstable();
        calls
            .into_iter()
            .map(|(position, input, result)| call(position, input, result))
            .collect()
    })
}

proptest! {
    #[test]
    fn neither_calls_nor_causes_cost_more_than_their_requests(
        requests in any_thread(), calls in any_calls(), is_ordered: bool
    ) {
        let entries = entries(
            is_ordered,
            &[Stretch {
                requests: &requests,
                calls: &calls,
                attachments: &[],
            }],
        );
        let billed: Money = requests.iter().filter_map(|request| request.cost).sum();
        prop_assert_eq!(
            entries
                .spend
                .iter()
                .filter_map(|run| run.cost)
                .sum::<Money>(),
            billed
        );
        prop_assert!(
            entries
                .tools
                .iter()
                .filter_map(|(_, total)| total.cost)
                .sum::<Money>()
                <= billed
        );
        for run in entries.spend {
            let causes = Cause::VARIANTS.iter().map(|&cause| run.causes[cause]);
            prop_assert!(
                causes.clone().all(|cost| cost >= Money::ZERO) && Some(causes.sum()) <= run.cost,
                "{run:?}"
            );
        }
    }

    #[test]
    fn a_saved_ledger_goes_on_as_if_it_had_not_stopped(
        requests in any_thread(), calls in any_calls(), stop: prop::sample::Index
    ) {
        let whole = Stretch {
            requests: &requests,
            calls: &calls,
            attachments: &[],
        };
        let (head, rest) = whole.split_after(stop.get(&requests).position);
        let shown = |entries: Entries| {
            format!(
                "{:?}",
                (
                    entries.calls,
                    entries.spend,
                    entries.tools,
                    entries.rebuilds,
                    entries.contexts
                )
            )
        };
        prop_assert_eq!(
            shown(entries(true, &[head, rest])),
            shown(entries(true, &[whole]))
        );
    }

    #[test]
    fn a_replay_without_a_change_is_the_bill(
        requests in any_thread(), block in 0..9000_u64
    ) {
        let prompts: Money = requests
            .iter()
            .filter_map(|request| request.cost_of(0..u64::MAX))
            .sum();
        prop_assert_eq!(replayed(&requests, block, Scenario::default()), prompts);
    }

    #[test]
    fn taking_tokens_out_never_costs_more(
        requests in any_thread(), block in 0..9000_u64, block_cut in 0..9000_u64, cut in (0..15_i64, 0..5000_u64)
    ) {
        let cheaper = replayed(
            &requests,
            block,
            Scenario {
                block_cut,
                call_cuts: &[cut],
                ..Scenario::default()
            },
        );
        prop_assert!(
            Money::ZERO <= cheaper && cheaper <= replayed(&requests, block, Scenario::default())
        );
    }

    #[test]
    fn a_window_that_is_never_reached_changes_nothing(
        requests in any_thread(), block in 0..9000_u64
    ) {
        let largest = requests.iter().map(|request| request.usage.prompt()).max();
        let scenario = Scenario {
            compact_above: largest,
            compact_before_pause: largest,
            ..Scenario::default()
        };
        prop_assert_eq!(
            replayed(&requests, block, scenario),
            replayed(&requests, block, Scenario::default())
        );
    }
}
