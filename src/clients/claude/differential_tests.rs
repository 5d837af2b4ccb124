//! The one-pass parser against a plain reading of the same line through `serde_json::Value`.

use super::transcript::Transcript;
use crate::{
    clients::{
        ContentHasher, Unreadable,
        parse::{json, jsonl::LineParser},
    },
    model::Events,
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};
use std::path::Path;

/// A call's id, input length and result size, as far as the line tells them.
type Sizes = (Option<(String, u64)>, Option<(u64, u64)>);

fn parsed(line: &[u8]) -> Result<Vec<Sizes>, Unreadable> {
    let mut events = Events::default();
    let mut parser = Transcript::new(Path::new("s.jsonl"), ContentHasher(0));
    // The second reading meets the envelope that the first has learnt.
    let mut read =
        |events: &mut Events| json::read_mending(line, |line| parser.read_line(line, events));
    let first = read(&mut Events::default());
    assert_eq!(read(&mut events), first);
    first?;
    let sizes = events.calls.as_slice().iter().map(|call| {
        let input = call
            .input
            .as_ref()
            .map(|input| (input.id.clone(), input.chars));
        (
            input,
            call.result
                .as_ref()
                .map(|result| (result.chars, result.images)),
        )
    });
    Ok(sizes.collect())
}

fn plainly(line: &Value) -> Vec<Sizes> {
    let blocks = line["message"]["content"].as_array().into_iter().flatten();
    let sizes = blocks.filter_map(|block| match block["type"].as_str()? {
        "tool_use" => Some((
            Some((block["id"].as_str()?.to_owned(), written(&block["input"]))),
            None,
        )),
        "tool_result" => Some((None, Some(result_size(&block["content"])))),
        _ => None,
    });
    sizes.collect()
}

fn written(value: &Value) -> u64 {
    let list = |items: Vec<u64>| {
        2 + items.iter().sum::<u64>() + 2 * (items.len() as u64).saturating_sub(1)
    };
    match value {
        Value::Array(items) => list(items.iter().map(written).collect()),
        Value::Object(fields) => list(
            fields
                .iter()
                .map(|(key, value)| written(&json!(key)) + 2 + written(value))
                .collect(),
        ),
        other => other.to_string().chars().count() as u64,
    }
}

fn result_size(content: &Value) -> (u64, u64) {
    let length = |text: &Value| text.as_str().map_or(0, |text| text.chars().count() as u64);
    let block = |block: &Value| match block["type"].as_str() {
        Some("text") => (length(&block["text"]), 0),
        Some("image") => (0, 1),
        _ => (written(block), 0),
    };
    match content {
        Value::Null | Value::String(_) => (length(content), 0),
        Value::Array(blocks) => blocks
            .iter()
            .map(block)
            .fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1)),
        other => block(other),
    }
}

/// Any JSON, with a bias towards the words that the parser looks for.
fn value() -> impl Strategy<Value = Value> {
    let word = || {
        let known = "type|text|image|content|id|input|message|usage|data|agent_progress|attachment|names|tools|file_path|offset";
        prop_oneof![known, "(?s).{0,40}"]
    };
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e6..1e6f64).prop_map(Value::from),
        word().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((word(), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

fn shuffled(object: Value) -> impl Strategy<Value = Value> {
    let fields: Vec<_> = object.as_object().unwrap().clone().into_iter().collect();
    Just(fields).prop_shuffle().prop_map(Value::from_iter)
}

fn line() -> impl Strategy<Value = Value> {
    let call = value().prop_flat_map(|input| {
        shuffled(json!({"type": "tool_use", "id": "a", "name": "Read", "input": input}))
    });
    let result = value().prop_flat_map(|content| {
        shuffled(json!({"type": "tool_result", "tool_use_id": "b", "content": content}))
    });
    (call, result, value(), value()).prop_flat_map(|(call, result, noise, usage)| {
        shuffled(json!({
            "type": "assistant",
            "timestamp": "2026-10-02T10:00:00.000Z",
            "message": {"content": [call, noise, result], "id": "msg_1", "usage": usage},
            "toolUseResult": noise,
            "attachment": usage,
            "data": noise,
            "userType": "external",
            "version": usage,
            "cwd": "/app",
            "slug": "a",
        }))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn sizes_agree_however_the_line_is_written(line in line()) {
        let compact = line.to_string();
        let escape = |c: char| match c.is_ascii() {
            true => c.to_string(),
            false => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        };
        for text in [format!("{line:#}"), compact.chars().map(escape).collect(), compact] {
            prop_assert_eq!(parsed(text.as_bytes()), Ok(plainly(&line)));
        }
    }

    #[test]
    fn a_damaged_line_is_read_exactly_if_it_is_still_an_object(line in line(), at: Index, byte: u8, is_cut: bool) {
        let mut bytes = line.to_string().into_bytes();
        let at = at.index(bytes.len());
        if is_cut { bytes.truncate(at) } else { bytes[at] = byte }
        let text = String::from_utf8_lossy(&bytes);
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        let is_object = text.trim_start().starts_with('{') && is_json;
        let read = parsed(&bytes);
        if read == Err(Unreadable::BadTime) {
            prop_assert!(!text.contains("2026-10-02T10:00:00.000Z"));
        }
        prop_assert_eq!(matches!(read, Ok(_) | Err(Unreadable::BadTime)), is_object);
    }
}
