//! Edits JSON, with or without comments, keeping its layout.

use super::Document;
use crate::text::mend_json;
use anyhow::{Error, Result, anyhow, ensure};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObjectProp, CstRootNode},
};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

const COMMENTS_AND_TRAILING_COMMAS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// JavaScript writes lone surrogate escapes, which the parser refuses. In the tree this
/// noncharacter stands for their backslash.
const MASK: &str = "\u{fdd0}";

pub struct Json(CstRootNode);

pub fn ensure_strict(text: &str) -> Result<()> {
    match serde_json::from_str::<IgnoredAny>(text) {
        Err(error) if !text.trim().is_empty() => Err(invalid_at(error.line())),
        _ => Ok(()),
    }
}

impl Document for Json {
    fn parse(text: &str) -> Result<Self> {
        ensure!(
            !text.contains(MASK),
            "the file holds the noncharacter U+FDD0"
        );
        let root = CstRootNode::parse(&masked(text), &COMMENTS_AND_TRAILING_COMMAS);
        Ok(Self(
            root.map_err(|error| invalid_at(error.line_display()))?,
        ))
    }

    fn render(&self) -> String {
        self.0.to_string().replace(MASK, "\\")
    }

    fn to_value(&self) -> Option<Value> {
        self.0
            .value()
            .map_or(Some(json!({})), |root| root.to_serde_value())
    }

    fn set(&mut self, path: &[String], key: &str, value: &Value) -> Option<()> {
        self.0.object_value_or_create()?;
        let node = self.at(path)?;
        let object = node.as_object()?;
        match (member(&node, key), object.properties().pop()) {
            (Some(existing), _) => existing.set_value(input(value)),
            // `append` would spread the object over several lines.
            (None, Some(last)) if is_on_one_line(&node) => {
                last.set_value(verbatim(format!(
                    "{}, {}: {value}",
                    last.value()?,
                    json!(key)
                )));
                self.reparse()?;
            }
            (None, _) => _ = object.append(key, input(value)),
        }
        Some(())
    }

    fn push(&mut self, path: &[String], value: &Value) -> Option<()> {
        let node = self.at(path)?;
        let array = node.as_array()?;
        array.append(
            match is_on_one_line(&node) && !array.elements().is_empty() {
                true => verbatim(value.to_string()),
                false => input(value),
            },
        );
        self.reparse()
    }

    fn restore(&mut self, path: &[String], key: &str, original: &Self) -> Option<()> {
        let earlier = member(&original.at(path)?, key)?.value()?;
        member(&self.at(path)?, key)?.set_value(verbatim(earlier.to_string()));
        self.reparse()
    }

    fn remove_member(&mut self, path: &[String], key: &str) -> Option<()> {
        remove(member(&self.at(path)?, key)?.into())
    }

    fn remove_element(&mut self, path: &[String], index: usize) -> Option<()> {
        let elements = self.at(path)?.as_array()?.elements();
        remove(elements.into_iter().nth(index)?)
    }
}

impl Json {
    fn at(&self, path: &[String]) -> Option<CstNode> {
        path.iter()
            .try_fold(self.0.value()?, |node, key| member(&node, key)?.value())
    }

    /// Turns `verbatim` text into nodes.
    fn reparse(&mut self) -> Option<()> {
        *self = Self::parse(&self.render()).ok()?;
        Some(())
    }
}

/// The parsers' own messages can quote a value, so only the line is passed on.
fn invalid_at(line: usize) -> Error {
    anyhow!("not valid JSON at line {line}; repair it first")
}

fn masked(text: &str) -> String {
    let (mut pieces, mut from) = (Vec::new(), 0);
    for (at, mended) in mend_json(text).match_indices("\\ufffd") {
        if !text[at..].starts_with(mended) {
            pieces.push(&text[from..at]);
            from = at + 1;
        }
    }
    pieces.push(&text[from..]);
    pieces.join(MASK)
}

/// Of a repeated key, the last: the one that JSON readers keep.
fn member(object: &CstNode, key: &str) -> Option<CstObjectProp> {
    let mut members = object.as_object()?.properties().into_iter();
    members.rfind(|member| member.decoded_name().as_deref() == Some(key))
}

/// The library leaves the space that followed a first child's comma.
fn remove(child: CstNode) -> Option<()> {
    let (container, touches_bracket) = (child.parent()?, child.child_index() == 1);
    child.remove();
    let space = container.child_at_index(1).filter(CstNode::is_whitespace);
    if let Some(space) = space.filter(|_| touches_bracket) {
        space.remove();
    }
    Some(())
}

fn is_on_one_line(container: &CstNode) -> bool {
    !container.children().iter().any(CstNode::is_newline)
}

/// The tree writes a number's text as it is given, and has no other way to take text.
fn verbatim(text: String) -> CstInputValue {
    CstInputValue::Number(text)
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(elements) => CstInputValue::Array(elements.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members
                .iter()
                .map(|(key, value)| (key.clone(), input(value)))
                .collect(),
        ),
    }
}
