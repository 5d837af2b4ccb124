use super::*;
use crate::{
    model::Tier::{self, Fast, Flex, Priority, Standard},
    time::Time,
};

const DAY: &str = "2026-12-20";

fn with(overrides: &str) -> Result<PriceList> {
    PriceList::new(&toml::from_str(overrides)?)
}

fn built_in(model: &str) -> ModelPrice {
    with("").unwrap().find(model).expect(model)
}

fn midnight(day: &str) -> Time {
    Time::parse(&format!("{day}T00:00:00Z")).unwrap()
}

fn rates(model: &str, day: &str) -> Rates {
    built_in(model)
        .rates(midnight(day), Standard, 1, false)
        .unwrap()
}

fn input_cents(price: &ModelPrice, day: &str, tier: Tier, tokens: u64) -> Option<f64> {
    let rates = price.rates(midnight(day), tier, tokens, false)?;
    Some((rates.input * tokens as i64) as f64 / 1e10)
}

#[test]
fn a_prompt_is_priced_by_date_tier_length_and_region() {
    for (model, day, tier, tokens, cents) in [
        ("gpt-5.6-sol", "2026-08-20", Standard, 100_000, 50.0),
        ("gpt-5.6-sol", "2026-08-21", Standard, 100_000, 40.0),
        ("gpt-5.6-sol", "2026-11-30", Standard, 100_000, 40.0),
        ("gpt-5.6-sol", DAY, Standard, 100_000, 50.0),
        ("gpt-5.6-luna", "2026-07-29", Standard, 100_000, 10.0),
        ("gpt-5.6-luna", "2026-07-30", Standard, 100_000, 2.0),
        ("gpt-5.6-terra", "2026-07-29", Standard, 100_000, 25.0),
        ("gpt-5.6-terra", "2026-07-30", Standard, 100_000, 20.0),
        ("o3", "2025-06-09", Standard, 100_000, 100.0),
        ("o3", "2025-06-10", Standard, 100_000, 20.0),
        ("gpt-5.5", DAY, Priority, 100_000, 125.0),
        ("gpt-5.5", DAY, Flex, 100_000, 25.0),
        ("gpt-5.5", DAY, Standard, 272_000, 136.0),
        ("gpt-5.5", DAY, Standard, 300_000, 300.0),
        ("claude-opus-4-6", "2026-03-01", Standard, 300_000, 300.0),
        ("claude-opus-4-6", "2026-03-13", Standard, 300_000, 150.0),
        ("claude-sonnet-4-6", "2026-03-01", Standard, 300_000, 180.0),
        ("claude-sonnet-4", DAY, Standard, 300_000, 180.0),
        ("claude-opus-4-6", "2026-03-01", Fast, 100_000, 300.0),
        ("claude-opus-4-7", "2026-06-01", Fast, 100_000, 300.0),
        ("claude-mythos-5", DAY, Standard, 100_000, 100.0),
        ("claude-mythos-5-1", DAY, Standard, 100_000, 100.0),
        ("claude-fable-5-2", DAY, Fast, 100_000, 160.0),
        ("claude-opus-4.8-fast", DAY, Standard, 100_000, 100.0),
        (
            "us.anthropic.claude-sonnet-4-6",
            DAY,
            Standard,
            100_000,
            33.0,
        ),
        ("anthropic.claude-sonnet-4-6", DAY, Standard, 100_000, 33.0),
        (
            "global.anthropic.claude-sonnet-4-6",
            DAY,
            Standard,
            100_000,
            30.0,
        ),
        (
            "us.anthropic.claude-sonnet-4-20250514-v1:0",
            DAY,
            Standard,
            100_000,
            30.0,
        ),
        ("openai.gpt-5.5", DAY, Standard, 100_000, 55.0),
        ("gpt-4o-2024-05-13", DAY, Standard, 100_000, 50.0),
        ("gpt-4o-2024-08-06", DAY, Standard, 100_000, 25.0),
    ] {
        let cost = input_cents(&built_in(model), day, tier, tokens);
        assert_eq!(cost, Some(cents), "{model} {day} {tier:?} {tokens}");
    }
}

#[test]
fn a_tier_keeps_its_multiple_before_its_first_known_price() {
    let cents = |model, day| input_cents(&built_in(model), day, Priority, 100_000);
    assert_eq!(cents("gpt-5.5", "2026-06-01"), Some(125.0));
    assert_eq!(cents("gpt-5.6-sol", "2026-08-01"), Some(100.0));
    assert_eq!(cents("gpt-5.6-sol", "2026-09-01"), Some(80.0));
    assert_eq!(cents("claude-opus-5", DAY), None);
}

#[test]
fn every_kind_of_token_has_its_rate() {
    let fable = Rates {
        input: 8_000_000,
        output: 40_000_000,
        cache_read: 200_000,
        cache_write_5m: 10_000_000,
        cache_write_1h: 16_000_000,
        web_search: 10_000_000,
    };
    assert_eq!(rates("claude-fable-5-2", DAY), fable);
    let us = built_in("claude-fable-5-2")
        .rates(midnight(DAY), Standard, 1, true)
        .unwrap();
    assert_eq!((us.output, us.web_search), (44_000_000, 10_000_000));
    let long = built_in("gpt-5.5")
        .rates(midnight(DAY), Standard, 272_001, false)
        .unwrap();
    assert_eq!((long.output, long.cache_read), (45_000_000, 1_000_000));
    assert_eq!(rates("claude-sonnet-5-5", "2026-10-01").cache_read, 200_000);
    assert_eq!(rates("claude-sonnet-5-5", "2026-10-07").cache_read, 100_000);
    for model in ["gpt-5.2", "gpt-5.4", "gpt-5.3-codex"] {
        assert_eq!(rates(model, DAY).web_search, 10_000_000, "{model}");
    }
}

#[test]
fn peak_hours_start_with_their_period() {
    let price = built_in("deepseek-v4-pro");
    for (time, input) in [
        ("2026-06-01T02:00:00Z", 435_000),
        ("2026-09-01T02:00:00Z", 1_320_000),
        ("2026-09-01T04:00:00Z", 660_000),
    ] {
        let rates = price.rates(Time::parse(time).unwrap(), Standard, 1, false);
        assert_eq!(rates.unwrap().input, input, "{time}");
    }
}

#[test]
fn spellings_map_to_exact_models() {
    for (spelling, id) in [
        ("claude-sonnet-4-5-20250929", "claude-sonnet-4-5"),
        ("claude-sonnet-4-5[1m]", "claude-sonnet-4-5"),
        ("claude-sonnet-4-5@20250929", "claude-sonnet-4-5"),
        ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet"),
        (
            "us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "claude-sonnet-4-5",
        ),
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-opus-4-6-v1[1m]",
            "claude-opus-4-6",
        ),
        ("anthropic/Claude-Sonnet-4.6", "claude-sonnet-4-6"),
        ("claude-opus-4.6-1m", "claude-opus-4-6"),
        ("claude-4.5-haiku", "claude-haiku-4-5"),
        ("anthropic/claude-4.6-sonnet-20260217", "claude-sonnet-4-6"),
        ("anthropic/claude-sonnet-4.5:thinking", "claude-sonnet-4-5"),
        ("databricks-claude-sonnet-4-6", "claude-sonnet-4-6"),
        ("anthropic--claude-4-opus", "claude-opus-4"),
        ("claude-opus-4-0", "claude-opus-4"),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku"),
        ("openai/codex-mini-latest", "codex-mini"),
        ("gpt-5.1-codex-max", "gpt-5.1-codex-max"),
        ("models/gemini-2.5-pro", "gemini-2.5-pro"),
        ("openrouter/minimax/MiniMax-M2.5", "minimax-m2.5"),
    ] {
        assert_eq!(built_in(spelling).id, id, "{spelling}");
    }
    let prices = with("").unwrap();
    for unknown in [
        "",
        "opus",
        "<synthetic>",
        "claude-opus-5-9",
        "claude-opus-4-60",
        "my-claude-opus-5",
        "gpt-5.5-turbo",
        "gpt-5 gpt-5",
        "kimi-k2:free",
        "ééééééééé",
        "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc",
    ] {
        assert!(prices.find(unknown).is_none(), "{unknown}");
    }
}

#[test]
fn claude_models_have_their_tokenizer() {
    for (model, ratio) in [
        ("claude-3-7-sonnet", Some(2.86)),
        ("claude-sonnet-4", Some(2.86)),
        ("claude-opus-4-6", Some(2.86)),
        ("claude-opus-4-7", Some(2.34)),
        ("claude-haiku-5-5", Some(2.34)),
        ("gpt-5.5", None),
    ] {
        assert_eq!(built_in(model).chars_per_token, ratio, "{model}");
    }
}

#[test]
fn every_model_of_the_table_is_found_and_priced_at_any_time() {
    let models = table::TEXT
        .lines()
        .filter_map(|line| line.strip_prefix("model "));
    let mut keys = std::collections::BTreeSet::new();
    for line in models {
        let fields: Vec<_> = line.split(' ').collect();
        assert!(keys.insert(fields[0]), "{line}");
        let price = built_in(fields[0]);
        assert_eq!(price.id, fields[1]);
        assert_eq!(built_in(&price.id).fingerprint(), price.fingerprint());
        for at in [Time::MIN, Time::MAX] {
            assert!(price.rates(at, Standard, 0, false).is_some(), "{line}");
        }
    }
    assert!(keys.len() > 200);
    assert!(midnight(PriceList::date()) > midnight(DAY));
}

#[test]
fn the_user_overrides_and_adds() {
    let prices = with(
        "claude-opus-4 = { input = 1, output = 2 }
         'House-1.0' = { input = 2, output = 8, cache_read = 0.5, tokenizer = 'claude-4-7', \
            fast = { input = 4, output = 16 }, flex = { input = 1, output = 4 }, \
            long = { over = 200_000, input = 6, output = 12 } }",
    )
    .unwrap();
    for spelling in [
        "claude-opus-4-20250514",
        "claude-opus-4-0",
        "us.anthropic.claude-opus-4",
    ] {
        let opus = prices.find(spelling).unwrap();
        let rates = opus.rates(midnight(DAY), Standard, 1, true).unwrap();
        assert_eq!(
            (rates.cache_write_1h, rates.web_search),
            (2_200_000, 10_000_000)
        );
        assert_eq!(opus.chars_per_token, Some(2.86));
    }
    let house = prices.find("gateway/house-1.0").unwrap();
    assert_eq!(house.chars_per_token, Some(2.34));
    for (tier, tokens, cache_read) in [
        (Standard, 200_000, 500_000),
        (Standard, 200_001, 1_500_000),
        (Fast, 1, 1_000_000),
        (Priority, 1, 1_000_000),
        (Flex, 1, 250_000),
    ] {
        let rates = house.rates(midnight(DAY), tier, tokens, false).unwrap();
        assert_eq!(rates.cache_read, cache_read, "{tier:?} {tokens}");
    }
}

#[test]
fn same_as_resolves_in_any_order_and_between_spellings() {
    let prices = with(
        "alpha = { same_as = 'beta' }
         beta = { same_as = 'zeta' }
         zeta = { same_as = 'claude-opus-5' }
         'claude-opus-4.7' = { same_as = 'claude-opus-4-7' }
         'arn:aws:bedrock:eu-west-1:1:application-inference-profile/abc' = { same_as = 'eu.anthropic.claude-opus-5' }",
    )
    .unwrap();
    assert_eq!(prices.find("alpha").unwrap().id, "claude-opus-5");
    assert_eq!(
        prices.find("claude-opus-4.7").unwrap().id,
        "claude-opus-4-7"
    );
    let profile = prices.find("arn:aws:bedrock:eu-west-1:1:application-inference-profile/abc");
    assert_eq!(
        input_cents(&profile.unwrap(), DAY, Standard, 100_000),
        Some(55.0)
    );
}

#[test]
fn wrong_entries_are_refused() {
    for (wrong, reason) in [
        ("m = { input = 1 }", "needs `input` and `output`"),
        ("m = { input = -1, output = 1 }", "from 0 to"),
        ("m = { input = nan, output = 1 }", "from 0 to"),
        ("m = { input = 1, output = 1e30 }", "from 0 to"),
        (
            "m = { input = 1, output = 1, fast = { input = inf, output = 1 } }",
            "from 0 to",
        ),
        (
            "m = { input = 1, output = 1, chars_per_token = inf }",
            "from 0.1 to",
        ),
        (
            "m = { input = 1, output = 1, tokenizer = 'x' }",
            "no tokenizer `x`",
        ),
        ("m = { same_as = 'x' }", "`x`, which has no price"),
        ("m = { same_as = 'M' }", "circle"),
        (
            "a = { same_as = 'b' }\nb = { same_as = 'a' }",
            "a -> b -> a",
        ),
    ] {
        let error = format!("{:#}", with(wrong).err().expect(wrong));
        assert!(error.contains(reason), "{wrong}: {error}");
    }
}

#[test]
fn fingerprints_follow_values() {
    let model = |name| built_in(name).fingerprint();
    assert_eq!(model("gpt-5"), model("gpt-5-codex"));
    assert_ne!(model("claude-opus-5"), model("us.anthropic.claude-opus-5"));
    let list = |overrides| with(overrides).unwrap().fingerprint();
    let plain = list("m = { input = 1, output = 2 }");
    assert_eq!(
        plain,
        list("m = { input = 1, output = 2, cache_read = 0.1 }")
    );
    for other in [
        "",
        "n = { input = 1, output = 2 }",
        "m = { input = 1, output = 3 }",
        "m = { input = 1, output = 2, chars_per_token = 3 }",
    ] {
        assert_ne!(plain, list(other), "{other}");
    }
}
