//! The sizes that each client's parser finds, against a plain reading through `serde_json::Value`.

use crate::{claw_lines as claw, codex_lines as codex, home::Home, lines::*, scripts::config};
use proptest::prelude::*;
use serde_json::{Value, json};

/// Any JSON, with a bias towards the words that the parsers look for.
fn value() -> impl Strategy<Value = Value> {
    let word = || {
        prop_oneof![
            "type|text|payload|message|blocks|call_id|output|usage|path|command|offset",
            "(?s).{0,20}"
        ]
    };
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        word().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((word(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// Its length with a space after each comma and colon.
fn written(value: &Value) -> usize {
    let list =
        |items: Vec<usize>| 2 + items.iter().sum::<usize>() + 2 * items.len().saturating_sub(1);
    match value {
        Value::Array(items) => list(items.iter().map(written).collect()),
        Value::Object(fields) => list(
            fields
                .iter()
                .map(|(key, value)| written(&json!(key)) + 2 + written(value))
                .collect(),
        ),
        other => other.to_string().chars().count(),
    }
}

fn reversed(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .rev()
            .map(|(key, value)| (key.clone(), reversed(value)))
            .collect(),
        Value::Array(items) => items.iter().map(reversed).collect(),
        other => other.clone(),
    }
}

fn in_ascii(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(unit).collect()
}

proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn sizes_agree_however_the_lines_are_written(calls in prop::collection::vec((value(), "(?s).{0,60}", value()), 40)) {
        let (mut of_codex, mut of_claw, mut expected) = (vec![codex::header(0)], vec![claw::header(0)], Vec::new());
        for (number, (input, output, noise)) in calls.iter().enumerate() {
            let (id, tool, input) = (format!("x{number:02}y"), "mcp__gh__search", json!({"query": input}));
            let noisy = |line: Value| line.with("unknown", noise.clone());
            let call = codex::call(&id, tool).with("payload/arguments", format!("{input:#}"));
            of_codex.extend([call, codex::output(&id, output)].map(noisy));
            expected.push(format!("{} {}", written(&input), output.chars().count()));
            of_claw.extend([claw::call(&id, tool, input), claw::result(&id, tool, output)].map(noisy));
        }
        for (file, lines) in [(".codex/sessions/rollout.jsonl", of_codex), (".claw/sessions/a/b.jsonl", of_claw)] {
            let plain = jsonl(lines.clone());
            for text in [in_ascii(&plain), jsonl(lines.iter().map(reversed)), plain] {
                let home = Home::new();
                home.put(file, text);
                home.run(&["sync"]);
                let sizes = home.column("SELECT input_chars || ' ' || result_chars FROM call_rows ORDER BY call_id");
                prop_assert_eq!(sizes, json!(expected), "{}", file);
            }
        }
    }
}
