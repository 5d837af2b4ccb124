//! Damages a store: its values, its records and its bytes.

use super::seeds::Seed;
use crate::stored::files_in;
use fastrand::Rng;
use rusqlite::{Connection, types::Value as Cell};
use serde_json::{Value, json};
use std::{collections::BTreeSet, fs, path::Path, sync::LazyLock};

const NUMBERS: [&str; 12] = [
    "0",
    "-1",
    "0.5",
    "1e308",
    "4294967295",
    "4294967296",
    "1577836800000",
    "4102444799999",
    "9007199254740993",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
];
const TEXTS: [&str; 14] = [
    "",
    "\0",
    "é😀\u{202e}",
    "call_0",
    "mcp__",
    "mcp____",
    "mcp__é__",
    "../../..",
    "C:",
    "0001-01-01T00:00:00Z",
    "2020-01-01T00:00:00Z",
    "2099-12-31T23:59:59.999Z",
    "cat <<EOF > \"$(echo a\n)\"\nb\nEOF",
    "sed -n 99999999999999999999,0p a | head -n -18446744073709551615",
];

/// The parsers' own string literals, which lead to the branches that no seed takes.
static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let sources = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/clients"));
    let code = String::from_iter(
        sources
            .iter()
            .filter_map(|file| fs::read_to_string(file).ok()),
    );
    let literals = code
        .lines()
        .flat_map(|line| line.split('"').skip(1).step_by(2));
    let words = BTreeSet::from_iter(literals.filter(|word| word.len() < 40));
    words.into_iter().map(str::to_owned).collect()
});

pub struct Mutator<'a> {
    random: Rng,
    seeds: &'a [Seed],
    /// Records of the stores so far, to be spliced into others.
    records: Vec<Value>,
}

impl<'a> Mutator<'a> {
    pub fn new(round: u64, seeds: &'a [Seed]) -> Self {
        Self {
            random: Rng::with_seed(round),
            seeds,
            records: vec![Value::Null],
        }
    }

    pub fn next_store(&mut self) -> (&'a Seed, Vec<u8>) {
        let seed = self.random.choice(self.seeds).unwrap();
        let mut bytes = if seed.bytes.starts_with(b"SQLite format 3") {
            self.database(&seed.bytes)
        } else {
            self.text(&seed.bytes)
        };
        while self.random.u8(..4) == 0 && !bytes.is_empty() {
            let at = self.random.usize(..bytes.len());
            match self.random.u8(..3) {
                0 => bytes[at] = self.random.u8(..),
                1 => bytes.insert(at, self.random.choice(*b"\n\r\0\"\\[{\xFF").unwrap()),
                _ => _ = bytes.drain(at..bytes.len().min(at + self.random.usize(..200))),
            }
        }
        (seed, bytes)
    }

    pub fn start_of<'b>(&mut self, bytes: &'b [u8]) -> &'b [u8] {
        &bytes[..self.random.usize(..=bytes.len())]
    }

    /// Lines of JSON, or one document.
    fn text(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut records = Vec::from_iter(
            serde_json::Deserializer::from_slice(bytes)
                .into_iter::<Value>()
                .map_while(Result::ok),
        );
        self.records
            .extend(self.random.choose_multiple(records.iter().cloned(), 8));
        for _ in 0..self.random.usize(1..30) {
            self.list(&mut records);
        }
        if self.random.u8(..3) == 0 {
            // Sums overflow only where many records are extreme.
            let extreme = self.number();
            records
                .iter_mut()
                .for_each(|record| set_counts(record, &extreme));
        }
        String::from_iter(records.iter().map(|record| format!("{record}\n"))).into_bytes()
    }

    /// Changes some cells, and the JSON in them.
    fn database(&mut self, bytes: &[u8]) -> Vec<u8> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        let conn = Connection::open(&file).unwrap();
        conn.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF")
            .unwrap();
        let sql = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'";
        let columns: Vec<(String, String)> = conn
            .prepare(sql)
            .unwrap()
            .query_map([], |row| row.try_into())
            .unwrap()
            .flatten()
            .collect();
        let mut cells = Vec::new();
        for (table, column) in &columns {
            let Ok(mut select) = conn.prepare(&format!("SELECT rowid, `{column}` FROM `{table}`"))
            else {
                continue;
            };
            for (row, cell) in select
                .query_map([], |row| <(i64, Cell)>::try_from(row))
                .unwrap()
                .flatten()
            {
                let document = match &cell {
                    Cell::Text(text) => serde_json::from_str::<Value>(text).ok(),
                    _ => None,
                };
                // A document has more in it to damage.
                let copies = if document.is_some() { 8 } else { 1 };
                cells.extend(vec![
                    (table, column, row, document.unwrap_or_default());
                    copies
                ]);
            }
        }
        let (count, extreme) = (
            self.random.usize(1..60),
            self.random.bool().then(|| self.number()),
        );
        for (table, column, row, mut value) in self.random.choose_multiple(cells, count) {
            self.records.push(value.clone());
            self.value(&mut value);
            extreme
                .iter()
                .for_each(|extreme| set_counts(&mut value, extreme));
            let cell = match value {
                Value::Null => Cell::Null,
                Value::Number(number) => number.as_i64().map_or(Cell::Real(1e300), Cell::Integer),
                Value::String(text) => Cell::Text(text),
                other => Cell::Text(other.to_string()),
            };
            // The store's own constraints refuse some.
            _ = conn.execute(
                &format!("UPDATE `{table}` SET `{column}` = ?1 WHERE rowid = ?2"),
                (cell, row),
            );
        }
        drop(conn);
        fs::read(&file).unwrap()
    }

    fn list(&mut self, items: &mut Vec<Value>) {
        if items.is_empty() {
            return items.push(self.any());
        }
        let [at, other] = [(); 2].map(|()| self.random.usize(..items.len()));
        match self.random.u8(..16) {
            0 => _ = items.remove(at),
            1 => items.swap(at, other),
            2 => items.insert(other, items[at].clone()),
            3 => items.insert(at, self.random.choice(&self.records).unwrap().clone()),
            _ => self.value(&mut items[at]),
        }
    }

    fn value(&mut self, value: &mut Value) {
        match (&mut *value, self.random.u8(..12)) {
            (Value::Array(items), 1..) => self.list(items),
            (Value::Object(fields), 1) => _ = fields.insert(self.word(), self.any()),
            (Value::Object(fields), choice @ 2..) if !fields.is_empty() => {
                // Most of what a parser reads lies deep.
                let weights = fields.iter().flat_map(|(key, value)| {
                    vec![
                        key;
                        if value.is_object() || value.is_array() {
                            5
                        } else {
                            1
                        }
                    ]
                });
                let key = self.random.choice(Vec::from_iter(weights)).unwrap().clone();
                match choice {
                    2 => _ = fields.shift_remove(&key),
                    _ => self.value(&mut fields[&key]),
                }
            }
            (Value::Number(_), 2..) => *value = self.number(),
            (Value::String(text), 4..) => *text = self.string(text),
            _ => *value = self.any(),
        }
    }

    fn string(&mut self, text: &str) -> String {
        if let Ok(mut inner @ Value::Object(_)) = serde_json::from_str(text) {
            self.value(&mut inner);
            return inner.to_string();
        }
        let cut = self.random.usize(..=text.chars().count());
        let (start, end) = (
            String::from_iter(text.chars().take(cut)),
            String::from_iter(text.chars().skip(cut)),
        );
        match self.random.u8(..5) {
            0 => start,
            1 => start + &self.word() + &end,
            2 => text.replace(|c: char| c.is_ascii_digit(), &self.number().to_string()),
            _ => self.word(),
        }
    }

    fn number(&mut self) -> Value {
        serde_json::from_str(self.random.choice(NUMBERS).unwrap()).unwrap()
    }

    fn word(&mut self) -> String {
        match self.random.bool() {
            true => self.random.choice(TEXTS).unwrap().to_owned(),
            false => self.random.choice(&*WORDS).unwrap().clone(),
        }
    }

    fn any(&mut self) -> Value {
        match self.random.u8(..8) {
            0 => Value::Null,
            1 => self.random.bool().into(),
            2 => self.number(),
            3 => json!([self.any()]),
            4 => json!({self.word(): self.any()}),
            5 => self.word().repeat(self.random.usize(..2000)).into(),
            _ => self.word().into(),
        }
    }
}

/// Sets every number but for times, so that the records stay readable.
fn set_counts(value: &mut Value, count: &Value) {
    match value {
        Value::Number(number) if number.as_f64() < Some(1e9) => *value = count.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| set_counts(item, count)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| set_counts(field, count)),
        _ => {}
    }
}
