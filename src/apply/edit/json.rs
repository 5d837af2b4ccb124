//! Adds an entry to a JSON file, and takes it out again, leaving every other byte alone.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jsonc_parser::{ast::Value as Node, common::Ranged};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, ser::PrettyFormatter};

use super::file::split_bom;
use crate::{model::JsonEntry, text::mend_json};

/// An entry as it was added.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Added {
    entry: JsonEntry,
    /// How many keys of the path the file already had; the others were created.
    existing_keys: usize,
}

impl JsonEntry {
    /// The entry alone, as a document.
    pub fn to_document(&self) -> Value {
        self.nested_below(0)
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

    fn position(&self, text: &str, container: &Node) -> Option<usize> {
        match &self.key {
            Some(key) => member_position(container, key),
            None => container
                .as_array()?
                .elements
                .iter()
                .position(|element| self.is(text, element)),
        }
    }

    fn is(&self, text: &str, node: &Node) -> bool {
        serde_json::from_str(&text[span(node)]).is_ok_and(|value: Value| value == self.value)
    }
}

pub fn add(content: &[u8], entry: &JsonEntry) -> Result<(Vec<u8>, Added)> {
    let (bom, text) = decode(content)?;
    let text = if text.trim().is_empty() { "{}\n" } else { text };
    let mended = mend_json(text);
    let root = parse(&mended)?;
    let trail = descend(&root, &entry.path);
    let existing_keys = trail.len() - 1;
    let container = trail[existing_keys];
    let (key, value) = match entry.path.get(existing_keys) {
        Some(key) => (Some(key), entry.nested_below(existing_keys + 1)),
        None => {
            ensure!(
                entry.position(text, container).is_none(),
                "it already has this setting"
            );
            (entry.key.as_ref(), entry.value.clone())
        }
    };
    match (container, key) {
        (Node::Object(_), Some(_)) | (Node::Array(_), None) => {}
        _ => bail!(
            "`{}` holds another kind of value than expected",
            entry.path.join(".")
        ),
    }
    let edited = append(text, container, key, &value)?;
    Ok((
        [bom, edited.as_bytes()].concat(),
        Added {
            entry: entry.clone(),
            existing_keys,
        },
    ))
}

/// Removes the entry if it is still there, and the containers made for it that hold nothing else.
pub fn remove(content: &[u8], added: &Added) -> Result<Vec<u8>> {
    let entry = &added.entry;
    let (bom, text) = decode(content)?;
    let mended = mend_json(text);
    let root = parse(&mended)?;
    let trail = descend(&root, &entry.path);
    let mut depth = entry.path.len();
    let Some(mut index) = trail.get(depth).and_then(|node| entry.position(text, node)) else {
        return Ok(content.to_vec());
    };
    if let Node::Object(object) = trail[depth] {
        let unchanged = entry.is(text, &object.properties[index].value);
        ensure!(unchanged, "the setting has been given another value since");
    }
    while depth > added.existing_keys && children(trail[depth]).len() == 1 {
        depth -= 1;
        index = member_position(trail[depth], &entry.path[depth]).context("the key is missing")?;
    }
    let siblings = children(trail[depth]);
    let cut = match (index, siblings.get(1)) {
        (0, None) => inside(trail[depth]),
        (0, Some(next)) => siblings[0].start..next.start,
        _ => siblings[index - 1].end..siblings[index].end,
    };
    Ok([
        bom,
        &text.as_bytes()[..cut.start],
        &text.as_bytes()[cut.end..],
    ]
    .concat())
}

fn decode(content: &[u8]) -> Result<(&[u8], &str)> {
    let (bom, rest) = split_bom(content);
    Ok((
        bom,
        std::str::from_utf8(rest)
            .ok()
            .context("the file is not UTF-8")?,
    ))
}

/// The parsers' own messages can quote a value, so only the line is passed on.
fn parse(text: &str) -> Result<Node<'_>> {
    let invalid = |line| anyhow!("not valid JSON at line {line}; repair it first");
    // The parser that gives positions also accepts comments and trailing commas.
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|error| invalid(error.line()))?;
    jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
        .map_err(|error| invalid(error.line_display()))?
        .value
        .context("the file is empty")
}

/// The root, then the value of each key of `path` for as long as there is one.
fn descend<'n, 't>(root: &'n Node<'t>, path: &[String]) -> Vec<&'n Node<'t>> {
    let mut keys = path.iter();
    std::iter::successors(Some(root), |node| {
        let index = member_position(node, keys.next()?)?;
        Some(&node.as_object()?.properties[index].value)
    })
    .collect()
}

/// Of a repeated key, the last: the one that JSON readers keep.
fn member_position(node: &Node, key: &str) -> Option<usize> {
    node.as_object()?
        .properties
        .iter()
        .rposition(|member| member.name.as_str() == key)
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn inside(container: &Node) -> Range<usize> {
    container.start() + 1..container.end() - 1
}

fn children(container: &Node) -> Vec<Range<usize>> {
    match container {
        Node::Object(object) => object.properties.iter().map(span).collect(),
        Node::Array(array) => array.elements.iter().map(span).collect(),
        _ => Vec::new(),
    }
}

/// Appends a child, laid out like its siblings or, without any, like the file.
fn append(text: &str, container: &Node, key: Option<&String>, value: &Value) -> Result<String> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let step = text
        .lines()
        .map(indentation)
        .find(|indent| !indent.is_empty())
        .unwrap_or("  ");
    let indent_at = |offset: usize| indentation(text[..offset].rsplit('\n').next().unwrap_or(""));
    let label = key
        .map(|key| format!("{}: ", json!(key)))
        .unwrap_or_default();
    let on_own_line = |indent: &str| -> Result<String> {
        let child = format!("\n{label}{}", pretty(value, step)?);
        Ok(child.replace('\n', &format!("{newline}{indent}")))
    };
    let one_line = |range: Range<usize>| !text[range].trim_end().contains('\n');
    let (range, inserted) = match children(container).last() {
        Some(last) if one_line(container.start()..last.start + 1) => {
            (last.end..last.end, format!(", {label}{value}"))
        }
        Some(last) => (
            last.end..last.end,
            format!(",{}", on_own_line(indent_at(last.start))?),
        ),
        None if one_line(0..text.len()) && span(container).len() < text.trim().len() => {
            (inside(container), format!("{label}{value}"))
        }
        None => {
            let outer = indent_at(container.start());
            let child = on_own_line(&format!("{outer}{step}"))?;
            (inside(container), format!("{child}{newline}{outer}"))
        }
    };
    Ok([&text[..range.start], &inserted, &text[range.end..]].concat())
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn pretty(value: &Value, step: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(step.as_bytes());
    value.serialize(&mut serde_json::Serializer::with_formatter(
        &mut bytes, formatter,
    ))?;
    Ok(String::from_utf8(bytes)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn off(name: &str) -> JsonEntry {
        JsonEntry::element(&["p", "off"], json!(name))
    }

    #[test]
    fn an_entry_follows_the_layout_and_comes_out_without_a_trace() {
        for (before, after) in [
            (r#"{"a":1.50}"#, r#"{"a":1.50, "p": {"off":["x"]}}"#),
            (
                r#"{"cut":"\ud83d"}"#,
                r#"{"cut":"\ud83d", "p": {"off":["x"]}}"#,
            ),
            (r#"{"p":{"off":[]}}"#, r#"{"p":{"off":["x"]}}"#),
            (
                r#"{"p":0,"p":{"off":["\u00e9"]}}"#,
                r#"{"p":0,"p":{"off":["\u00e9", "x"]}}"#,
            ),
            (
                "{\n \"p\": {\"off\": [\n    \"w\"\n  ]}\n}",
                "{\n \"p\": {\"off\": [\n    \"w\",\n    \"x\"\n  ]}\n}",
            ),
            (
                "\u{feff}{\r\n\t\"é\": 1,\r\n\t\"p\": {}\r\n}\r\n",
                "\u{feff}{\r\n\t\"é\": 1,\r\n\t\"p\": {\r\n\t\t\"off\": [\r\n\t\t\t\"x\"\r\n\t\t]\r\n\t}\r\n}\r\n",
            ),
        ] {
            let (edited, added) = add(before.as_bytes(), &off("x")).unwrap();
            assert_eq!(String::from_utf8_lossy(&edited), after);
            assert_eq!(
                String::from_utf8_lossy(&remove(&edited, &added).unwrap()),
                before
            );
        }
    }

    #[test]
    fn a_created_container_stays_once_it_holds_something_else() {
        let (_, added) = add(b"{}", &off("x")).unwrap();
        let left = remove(br#"{"p": {"off": ["x", "y"]}}"#, &added).unwrap();
        assert_eq!(left, br#"{"p": {"off": ["y"]}}"#);
    }

    #[test]
    fn nothing_is_overwritten_and_no_error_quotes_a_value() {
        for before in [
            r#"{"p": {"off": ["x", "SECRET"]}}"#,
            r#"{"p": {"off": "SECRET"}}"#,
            r#"{"p": ["SECRET"]}"#,
            r#"{"k": SECRET}"#,
            r#"{"k": "SECRET",}"#,
        ] {
            let error = add(before.as_bytes(), &off("x")).unwrap_err();
            assert!(!format!("{error:#}").contains("SECRET"), "{error:#}");
        }
    }

    #[test]
    fn a_member_that_was_given_another_value_is_not_removed() {
        let (_, added) = add(b"", &JsonEntry::member(&["skills"], "pdf", json!("off"))).unwrap();
        assert!(remove(br#"{"skills": {"pdf": "on"}}"#, &added).is_err());
    }
}
