//! What docs/database.md and docs/costs.md show is true of the database.

use crate::{home::Home, lines::*};
use rusqlite::Connection;

const DATABASE: &str = include_str!("../../docs/database.md");

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language))
        .collect()
}

fn demo() -> (Home, Connection) {
    let home = Home::from_fixture("demo");
    home.run(&["sync"]);
    let conn = Connection::open(home.db()).unwrap();
    (home, conn)
}

#[test]
fn each_of_the_ten_queries_finds_rows() {
    let (home, _) = demo();
    let queries = blocks(DATABASE, "sql");
    assert_eq!(queries.len(), 10);
    for query in queries {
        let rows = home.query(query.replace("'now'", "'2026-10-01'").trim());
        assert!(!rows.as_array().unwrap().is_empty(), "{query}");
    }
}

#[test]
fn the_documented_columns_are_those_of_the_views() {
    let (_home, conn) = demo();
    let rows: Vec<_> = DATABASE
        .lines()
        .filter(|line| line.starts_with("| `"))
        .collect();
    assert_eq!(rows.len(), 6);
    for row in rows {
        let names: Vec<_> = row.split('`').skip(1).step_by(2).collect();
        let (view, documented) = names.split_first().unwrap();
        let select = conn.prepare(&format!("SELECT * FROM {view}")).unwrap();
        let columns: Vec<_> = select.column_names().collect();
        let columns = if *view == "sync_state" {
            &columns[1..5]
        } else {
            &columns
        };
        assert_eq!(columns, documented);
    }
}

#[test]
fn every_column_has_a_comment() {
    let (_home, conn) = demo();
    let mut select = conn
        .prepare(
            "SELECT s.name, s.sql, c.name FROM sqlite_schema s, pragma_table_info(s.name) c
             WHERE s.type IN ('table', 'view') AND s.name <> 'sqlite_sequence' AND s.sql NOT LIKE '%.*,%'",
        )
        .unwrap();
    let columns = select
        .query_map([], |row| <(String, String, String)>::try_from(row))
        .unwrap();
    for (table, sql, column) in columns.map(Result::unwrap) {
        let is_word = |word| word == column;
        let mut commented = sql
            .lines()
            .filter_map(|line| Some(line.split_once("-- ")?.0));
        let defines = |code: &str| {
            code.split([' ', '.', ','])
                .any(|word| is_word(word.to_owned()))
        };
        assert!(commented.any(defines), "{table}.{column}");
    }
}

#[test]
fn the_example_prices_apply() {
    let home = Home::new();
    home.configure(blocks(include_str!("../../docs/costs.md"), "toml")[0]);
    let billed = |id, model| {
        reply(id)
            .with("message/model", model)
            .usage(100_000, 0, 0, 0)
    };
    let profile = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc";
    home.log(
        "s1",
        jsonl([billed("msg_1", "house-model-1"), billed("msg_2", profile)]),
    );
    assert_eq!(home.json(&["summary"])["cost_usd"], 0.5);
}
