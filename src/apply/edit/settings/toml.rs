//! Edits TOML, keeping its comments and layout.

use super::Document;
use crate::text::LineIndex;
use anyhow::{Result, anyhow};
use serde_json::Value as Json;
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

pub struct Toml(DocumentMut);

impl Document for Toml {
    fn parse(text: &str) -> Result<Self> {
        // The parser's own message quotes the line, which may hold a secret.
        text.parse()
            .map(Self)
            .map_err(|error: toml_edit::TomlError| {
                let line = LineIndex::new(text).line_at(error.span().map_or(0, |span| span.start));
                anyhow!("not valid TOML at line {}; repair it first", line + 1)
            })
    }

    fn render(&self) -> String {
        self.0.to_string()
    }

    fn to_value(&self) -> Option<Json> {
        toml::from_str(&self.render()).ok()
    }

    fn set(&mut self, path: &[String], key: &str, value: &Json) -> Option<()> {
        let parent = self.at(path)?;
        if let Some(table) = parent.as_inline_table_mut() {
            detach_closing_space(table);
        }
        let item = match parent.as_table() {
            Some(table) if !table.is_dotted() && !table.contains_value(key) => with_headers(value)?,
            _ => inline(value)?.into(),
        };
        put(parent.as_table_like_mut()?, key, item);
        Some(())
    }

    fn push(&mut self, path: &[String], value: &Json) -> Option<()> {
        match self.at(path)? {
            Item::ArrayOfTables(tables) => {
                tables.push(inline(value)?.as_inline_table()?.clone().into_table())
            }
            other => push(other.as_array_mut()?, inline(value)?),
        }
        Some(())
    }

    fn restore(&mut self, path: &[String], key: &str, original: &Self) -> Option<()> {
        let parent = path
            .iter()
            .try_fold(original.0.as_item(), |item, key| item.get(key))?;
        put(
            self.at(path)?.as_table_like_mut()?,
            key,
            parent.get(key)?.clone(),
        );
        Some(())
    }

    fn remove_member(&mut self, path: &[String], key: &str) -> Option<()> {
        let parent = self.at(path)?;
        let removed = parent.as_table_like_mut()?.remove(key)?;
        let closing = text(removed.as_value().and_then(|value| value.decor().suffix()));
        if let Some(table) = parent.as_inline_table_mut().filter(|_| !closing.is_empty()) {
            table.set_trailing(closing + &text(Some(table.trailing())));
        }
        Some(())
    }

    fn remove_element(&mut self, path: &[String], index: usize) -> Option<()> {
        match self.at(path)? {
            Item::ArrayOfTables(tables) => _ = tables.remove(index),
            other => remove(other.as_array_mut()?, index),
        }
        Some(())
    }
}

impl Toml {
    fn at(&mut self, path: &[String]) -> Option<&mut Item> {
        path.iter().try_fold(self.0.as_item_mut(), |item, key| {
            item.as_table_like_mut()?.get_mut(key)
        })
    }
}

/// An overwritten value leaves its spacing and its comment to the new one.
fn put(table: &mut dyn TableLike, key: &str, mut item: Item) {
    let Some(existing) = table.get_mut(key) else {
        table.insert(key, item);
        return;
    };
    if let (Some(old), Some(new)) = (existing.as_value(), item.as_value_mut()) {
        *new.decor_mut() = old.decor().clone();
    }
    *existing = item;
}

/// The last value owns the space before the `}`, which a new comma must not follow.
fn detach_closing_space(table: &mut InlineTable) {
    if let Some((_, last)) = table
        .iter_mut()
        .last()
        .filter(|(_, last)| text(last.decor().suffix()) == " ")
    {
        let prefix = text(last.decor().prefix());
        last.decor_mut().clear();
        last.decor_mut().set_prefix(prefix);
    }
}

/// Lays the element out like the last one, whose comment stays on its line.
fn push(array: &mut Array, value: Value) {
    let mut tail = text(Some(array.trailing()));
    let Some(last) = array.iter_mut().last() else {
        return array.push(value);
    };
    tail.insert_str(0, &text(last.decor().suffix()));
    last.decor_mut().set_suffix("");
    let (comment, closing) = at_last_line(&tail);
    let prefix = match at_last_line(&text(last.decor().prefix())).1 {
        indent if indent.starts_with('\n') => format!("{comment}{indent}"),
        _ if comment.is_empty() => " ".to_owned(),
        _ => format!("{comment}\n"),
    };
    array.set_trailing(closing);
    array.push_formatted(value.decorated(prefix, ""));
}

/// The comment before an element is about the one above, so it stays.
fn remove(array: &mut Array, index: usize) {
    let removed = array.remove(index);
    let prefix = text(removed.decor().prefix());
    let comment = at_last_line(&prefix).0;
    let joined = |rest: String| match comment.is_empty() || rest.starts_with(['\r', '\n']) {
        true => format!("{comment}{rest}"),
        false => format!("{comment}\n{rest}"),
    };
    match array.get_mut(index) {
        Some(next) => {
            let own = text(next.decor().prefix());
            next.decor_mut().set_prefix(if own.contains('\n') {
                joined(own)
            } else {
                prefix.clone()
            });
        }
        None => array.set_trailing(joined(
            text(removed.decor().suffix()) + &text(Some(array.trailing())),
        )),
    }
}

fn text(raw: Option<&RawString>) -> String {
    raw.and_then(RawString::as_str)
        .unwrap_or_default()
        .replace('\r', "")
}

/// Splits before the last line break, if there is one.
fn at_last_line(trivia: &str) -> (&str, &str) {
    trivia.split_at(trivia.rfind('\n').unwrap_or(0))
}

/// Objects become `[tables]`, and arrays of them `[[tables]]`.
fn with_headers(value: &Json) -> Option<Item> {
    let Some(members) = value.as_object() else {
        let tables = Item::from(inline(value)?).into_array_of_tables();
        return Some(tables.map_or_else(|other| other, Item::ArrayOfTables));
    };
    let mut table = Table::new();
    table.set_implicit(!members.is_empty());
    for (key, value) in members {
        table.insert(key, with_headers(value)?);
    }
    Some(table.into())
}

/// None for null, which TOML lacks.
fn inline(value: &Json) -> Option<Value> {
    match value {
        Json::Null => None,
        Json::Bool(truth) => Some((*truth).into()),
        Json::Number(number) => number.to_string().parse().ok(),
        Json::String(text) => Some(text.into()),
        Json::Array(elements) => elements.iter().map(inline).collect(),
        Json::Object(members) => members
            .iter()
            .map(|(key, value)| Some((key, inline(value)?)))
            .collect(),
    }
}
