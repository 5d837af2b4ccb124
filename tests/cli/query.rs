//! Queries with large results, or that need much memory.

use crate::{home::Home, mcp::Client};
use serde_json::{Value, json};
use std::{io::Read, process::Stdio};

const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

#[test]
fn a_result_of_several_batches_is_one_answer_in_every_format() {
    let home = Home::new();
    let sql = format!(
        "{ENDLESS} SELECT i, iif(i = 1, 'a|long\"one', 'x') AS t, 0 AS z FROM n LIMIT 2500"
    );
    for (format, lines, last) in [
        ("text", 2501, "2500  x           0"),
        ("csv", 2501, "2500,x,0"),
        ("markdown", 2502, "| 2500 | x | 0 |"),
    ] {
        let shown = home.run(&["query", &sql, "--format", format]);
        assert_eq!(
            (shown.lines().count(), shown.lines().last()),
            (lines, Some(last))
        );
    }
    let shown = home.run(&["query", &sql, "--format", "json"]);
    let answer: Value = serde_json::from_str(&shown).unwrap();
    assert_eq!(shown, format!("{answer:#}\n"));
    assert_eq!(answer["rows"][2499], json!({"i": 2500, "t": "x", "z": 0}));
    assert_eq!(answer["truncated"], false);
}

#[test]
fn an_endless_result_is_printed_until_the_pipe_closes() {
    let (home, sql) = (Home::new(), format!("{ENDLESS} SELECT i FROM n"));
    for format in ["text", "json", "csv", "markdown"] {
        let mut command = home.command(&["query", &sql, "--format", format]);
        let mut query = command.stdout(Stdio::piped()).spawn().unwrap();
        query
            .stdout
            .take()
            .unwrap()
            .read_exact(&mut [0; 50_000])
            .unwrap();
        assert!(query.wait().unwrap().success(), "{format}");
    }
}

#[test]
fn json_is_whole_when_a_query_fails_part_way() {
    let sql = format!("{ENDLESS} SELECT json(iif(i < 1500, '1', '{{')) FROM n");
    let output = Home::new().output(&["query", &sql, "--format", "json"]);
    let answer: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!((output.code, &answer["truncated"]), (Some(1), &json!(true)));
}

#[test]
fn the_tool_is_bounded_in_memory() {
    let home = Home::new();
    let mut client = Client::start(&home);
    let wide = "zeroblob(15000) || i";
    for (sql, reason) in [
        (
            format!("{ENDLESS} SELECT {wide} FROM n ORDER BY 1"),
            "too much memory",
        ),
        (
            format!(
                "WITH RECURSIVE n(i, t) AS (SELECT 1, '' UNION SELECT i + 1, {wide} FROM n) SELECT count(*) FROM n"
            ),
            "too much memory",
        ),
        ("SELECT randomblob(1e9)".to_owned(), "too long"),
    ] {
        let error = client.error("query_usage", json!({"sql": sql}));
        assert!(error.contains(reason), "{error}");
    }
    let columns = ["hex(zeroblob(9000))"; 100].join(", ");
    let answer = client.call(
        "query_usage",
        json!({"sql": format!("{ENDLESS} SELECT {columns} FROM n LIMIT 200")}),
    );
    assert_eq!(answer["truncated"], true);
}
