//! Config that is a stack of JSON files with comments, in which later files override earlier ones.

use super::config::{Config, Source};
use crate::{
    files,
    model::{ClientId, ConfigScope},
    text,
};
use jsonc_parser::{ParseOptions, cst::CstRootNode};
use serde_json::Value;
use std::path::{Path, PathBuf};

pub const ALREADY_OFF: &str = "It is already off.";
pub const SHARED_FILE: &str = "The file is the project's, so this holds for all who share it.";
pub const NAME_UNKNOWN: &str = "No config file names the server, so its exact name is unknown.";

/// One file that exists and could be read.
#[derive(Clone)]
pub struct JsonFile {
    pub file: PathBuf,
    pub scope: ConfigScope,
    pub json: Value,
}

impl JsonFile {
    pub fn load(file: PathBuf, scope: ConfigScope, config: &mut Config) -> Option<Self> {
        let json = config.load(&file, parse).filter(Value::is_object)?;
        Some(Self { file, scope, json })
    }

    /// For a file that its client discards if it has a comment.
    pub fn load_strict(file: PathBuf, scope: ConfigScope, config: &mut Config) -> Option<Self> {
        let json = config.load_json(&file).filter(Value::is_object)?;
        Some(Self { file, scope, json })
    }

    /// What it says for one project or, if that is empty, for all.
    pub fn source<'a>(&'a self, client: ClientId, project: &'a str) -> Source<'a> {
        Source {
            scope: self.scope,
            ..Source::new(client, &self.file, project)
        }
    }
}

/// Only the position is told: the parser's own message may quote the file.
fn parse(text: &str) -> Result<Value, String> {
    let text = text::mend_json(text);
    serde_json::from_str(&text).or_else(|_| {
        let root = CstRootNode::parse(&text, &ParseOptions::default())
            .map_err(|error| format!("not valid JSON at line {}", error.line_display()))?;
        let value = root.value().and_then(|value| value.to_serde_value());
        Ok(value.unwrap_or_default())
    })
}

/// The members of an object; none for any other value.
pub fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = object.as_object().into_iter().flatten();
    members.map(|(name, value)| (name.as_str(), value))
}

/// The strings in an array; none for any other value.
pub fn strings(array: &Value) -> impl Iterator<Item = &str> {
    let items = array.as_array().into_iter().flatten();
    items.filter_map(Value::as_str)
}

/// The folders from the top of a project's repository down to the project. None for a path of
/// another system, which would be looked up in the current directory.
pub fn folders_down_to(project: &str) -> Vec<&Path> {
    let project = Path::new(project);
    let top = files::repository_root(project).unwrap_or(project);
    let is_within = |folder: &&Path| folder.is_absolute() && folder.starts_with(top);
    let mut folders: Vec<_> = project.ancestors().take_while(is_within).collect();
    folders.reverse();
    folders
}
