//! Reads single models out of the generated `table.txt`, whose header gives the format.

use super::model_price::{ModelPrice, Rates, Row, WHOLE_DAY};
use crate::time::Time;
use memchr::memmem;
use std::str::{FromStr, SplitAsciiWhitespace};

pub const TEXT: &str = include_str!("table.txt");

pub fn date() -> &'static str {
    TEXT.split_ascii_whitespace().nth(1).unwrap_or_default()
}

pub fn chars_per_token(tokenizer: &str) -> Option<f64> {
    after("tokenizer", tokenizer)?.lines().next()?.parse().ok()
}

pub fn find(key: &str, is_regional: bool) -> Option<ModelPrice> {
    let mut lines = after("model", key)?.lines();
    let mut fields = lines.next()?.split_ascii_whitespace();
    let id = fields.next()?.to_owned();
    let tokenizer = fields.next().filter(|name| *name != "-");
    let web_search = (next::<f64>(&mut fields)? * 1e9).round() as i64;
    let us_factor = next(&mut fields)?;
    let regional_factor = next(&mut fields)?;
    let factor = if is_regional { regional_factor } else { 1.0 };
    let rows = lines
        .skip_while(|line| line.starts_with("model "))
        .take_while(|line| !line.is_empty())
        .map(|line| row(line, web_search, factor));
    Some(ModelPrice {
        id,
        chars_per_token: tokenizer.and_then(chars_per_token),
        us_factor,
        rows: rows.collect::<Option<_>>()?,
    })
}

/// The table from just after the first two words of a line.
fn after(kind: &str, name: &str) -> Option<&'static str> {
    if name.contains(char::is_whitespace) {
        return None;
    }
    let words = format!("\n{kind} {name} ");
    let start = memmem::find(TEXT.as_bytes(), words.as_bytes())?;
    Some(&TEXT[start + words.len()..])
}

fn row(line: &str, web_search: i64, factor: f64) -> Option<Row> {
    let mut fields = line.split_ascii_whitespace();
    let tier = next(&mut fields)?;
    let from = match fields.next()? {
        "-" => Time::MIN,
        day => Time::parse(&format!("{day}T00:00:00Z"))?,
    };
    let utc_minutes = match fields.next()?.split_once("..") {
        Some((start, end)) => start.parse().ok()?..end.parse().ok()?,
        None => WHOLE_DAY,
    };
    let min_prompt = next(&mut fields)?;
    let mut usd = [0.0; 5];
    for rate in &mut usd {
        *rate = next(&mut fields)?;
    }
    let rates = Rates::from_usd(usd, web_search).times(factor);
    Some(Row {
        tier,
        from,
        utc_minutes,
        min_prompt,
        rates,
    })
}

fn next<T: FromStr>(fields: &mut SplitAsciiWhitespace) -> Option<T> {
    fields.next()?.parse().ok()
}
