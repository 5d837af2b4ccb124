//! Puts a setting into a JSON or TOML file, and takes it out again, leaving the other bytes alone.
//! No error quotes anything that the file holds.

mod json;
mod layout;
#[cfg(test)]
mod tests;
mod toml;

use super::{AlreadySet, file::split_bom};
use crate::model::Edit;
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// An element of the array, or a member of the object, that the keys in `path` lead to. Backup
/// manifests hold it in this form.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    path: Vec<String>,
    /// The member's name; None for an array element.
    key: Option<String>,
    value: Value,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    #[default]
    Json,
    JsonWithComments,
    Toml,
}

impl Syntax {
    pub fn of(edit: &Edit) -> Self {
        match edit.path.extension() {
            Some(extension) if extension == "toml" => Self::Toml,
            _ if edit.allows_comments => Self::JsonWithComments,
            _ => Self::Json,
        }
    }
}

/// A syntax tree. Each method gives None if `path` does not lead to a container of its kind.
trait Document: Sized {
    fn parse(text: &str) -> Result<Self>;
    fn render(&self) -> String;
    fn to_value(&self) -> Option<Value>;
    fn set(&mut self, path: &[String], key: &str, value: &Value) -> Option<()>;
    fn push(&mut self, path: &[String], value: &Value) -> Option<()>;
    /// Gives a member the value that it has in `original`, spelled as it is there.
    fn restore(&mut self, path: &[String], key: &str, original: &Self) -> Option<()>;
    fn remove_member(&mut self, path: &[String], key: &str) -> Option<()>;
    fn remove_element(&mut self, path: &[String], index: usize) -> Option<()>;
}

impl Entry {
    pub fn element(keys: &[String], value: &Value) -> Self {
        Self {
            path: keys.to_vec(),
            key: None,
            value: value.clone(),
        }
    }

    pub fn member(keys: &[String], value: &Value) -> Result<Self> {
        let (key, path) = keys.split_last().context("the setting has no name")?;
        Ok(Self {
            key: Some(key.clone()),
            ..Self::element(path, value)
        })
    }

    pub fn add_to(&self, content: &[u8], syntax: Syntax) -> Result<Vec<u8>> {
        if syntax == Syntax::Toml {
            return rewrite(content, |document: &mut toml::Toml| self.add(document));
        }
        if syntax == Syntax::Json {
            json::ensure_strict(decode(content)?)?;
        }
        rewrite(content, |document: &mut json::Json| self.add(document))
    }

    /// Undoes `add_to`, which was given `original`, in a file that has been edited since.
    pub fn remove_from(&self, content: &[u8], original: &[u8], syntax: Syntax) -> Result<Vec<u8>> {
        let original = decode(original)?;
        match syntax {
            Syntax::Toml => rewrite(content, |document: &mut toml::Toml| {
                self.remove(document, original)
            }),
            _ => rewrite(content, |document: &mut json::Json| {
                self.remove(document, original)
            }),
        }
    }

    fn add(&self, document: &mut impl Document) -> Result<()> {
        let root = value_of(document)?;
        let container = at(&root, &self.path);
        if container.is_some_and(|container| self.is_in(container)) {
            bail!(AlreadySet);
        }
        let missing = (0..self.path.len()).find(|&depth| at(&root, &self.path[..=depth]).is_none());
        let added = match (missing, &self.key) {
            (Some(depth), _) => document.set(
                &self.path[..depth],
                &self.path[depth],
                &self.nested_below(depth + 1),
            ),
            (None, Some(key)) => document.set(&self.path, key, &self.value),
            (None, None) => document.push(&self.path, &self.value),
        };
        let keys: Vec<_> = self
            .path
            .iter()
            .chain(&self.key)
            .map(String::as_str)
            .collect();
        added.with_context(|| {
            format!(
                "`{}` holds another kind of value than expected",
                keys.join(".")
            )
        })
    }

    /// Also removes the containers that were made for the entry, once they hold nothing else.
    fn remove<D: Document>(&self, document: &mut D, original: &str) -> Result<()> {
        let original = D::parse(original)?;
        let (now, before) = (value_of(document)?, value_of(&original)?);
        let Some(container) = at(&now, &self.path) else {
            return Ok(());
        };
        match &self.key {
            Some(key) => {
                let earlier = at(&before, &self.path).and_then(|container| container.get(key));
                if container
                    .get(key)
                    .is_none_or(|value| Some(value) == earlier)
                {
                    return Ok(());
                }
                ensure!(
                    self.is_in(container),
                    "the setting has been given another value since"
                );
                match earlier {
                    Some(_) => document.restore(&self.path, key, &original),
                    None => document.remove_member(&self.path, key),
                }
            }
            None => match self.position_in(container) {
                Some(index) => document.remove_element(&self.path, index),
                None => return Ok(()),
            },
        }
        .context("the setting cannot be taken out")?;

        for (depth, key) in self.path.iter().enumerate().rev() {
            let (now, keys) = (value_of(document)?, &self.path[..=depth]);
            let is_empty =
                at(&now, keys).is_some_and(|left| *left == json!({}) || *left == json!([]));
            if is_empty && at(&before, keys).is_none() {
                document.remove_member(&self.path[..depth], key);
            }
        }
        Ok(())
    }

    fn is_in(&self, container: &Value) -> bool {
        match &self.key {
            Some(key) => container.get(key) == Some(&self.value),
            None => self.position_in(container).is_some(),
        }
    }

    fn position_in(&self, array: &Value) -> Option<usize> {
        array
            .as_array()?
            .iter()
            .rposition(|element| *element == self.value)
    }

    /// The entry inside the containers that lie below the first `depth` keys.
    fn nested_below(&self, depth: usize) -> Value {
        let container = match &self.key {
            Some(key) => json!({ key: self.value }),
            None => json!([self.value]),
        };
        self.path[depth..]
            .iter()
            .rfold(container, |inner, key| json!({ key: inner }))
    }
}

fn rewrite<D: Document>(
    content: &[u8],
    edit: impl FnOnce(&mut D) -> Result<()>,
) -> Result<Vec<u8>> {
    let text = decode(content)?;
    let mut document = D::parse(text)?;
    let before = document.render();
    let held = value_of(&document)?;
    edit(&mut document)?;
    let holds = value_of(&document)?;
    let edited = layout::transfer(text, &before, &document.render(), only_adds(&held, &holds));
    let written = D::parse(&edited)
        .ok()
        .and_then(|written| written.to_value());
    ensure!(
        written == Some(holds),
        "the file cannot be edited without rearranging it; make the change by hand"
    );
    Ok([split_bom(content).0, edited.as_bytes()].concat())
}

fn only_adds(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            (before.iter()).all(|(key, old)| after.get(key).is_some_and(|new| only_adds(old, new)))
        }
        (Value::Array(before), Value::Array(after)) => after.starts_with(before),
        _ => before == after,
    }
}

fn decode(content: &[u8]) -> Result<&str> {
    str::from_utf8(split_bom(content).1)
        .ok()
        .context("the file is not UTF-8")
}

fn value_of(document: &impl Document) -> Result<Value> {
    document
        .to_value()
        .context("the file holds a value that cannot be read")
}

fn at<'a>(root: &'a Value, keys: &[String]) -> Option<&'a Value> {
    keys.iter().try_fold(root, |value, key| value.get(key))
}
