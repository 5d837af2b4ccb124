//! The dependencies and scripts that a project's manifests declare. Only names are read.

mod cargo;
mod gemfile;
mod go;
mod json;
mod python;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::walk;
use crate::text::toml_error_line;

/// Manifests below these folders describe test data, not the project.
const TEST_DATA_FOLDERS: [&str; 3] = ["fixtures", "__fixtures__", "testdata"];

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Ecosystem {
    Cargo,
    Composer,
    Gem,
    Go,
    Npm,
    Pypi,
}

impl Ecosystem {
    /// The one spelling of the names that this ecosystem takes for the same package.
    pub fn canonical(self, package: &str) -> String {
        let package = package.to_lowercase();
        match self {
            Self::Pypi => package.replace(['_', '.'], "-"),
            Self::Cargo => package.replace('_', "-"),
            Self::Go => go::without_major_version(&package).to_owned(),
            Self::Composer | Self::Gem | Self::Npm => package,
        }
    }
}

#[derive(Debug)]
pub struct Manifest {
    /// Relative to the project.
    pub path: String,
    pub ecosystem: Ecosystem,
    pub declared: Declared,
}

#[derive(Debug, Default)]
pub struct Declared {
    /// The package that the manifest itself describes.
    pub name: Option<String>,
    pub dependencies: Vec<Dependency>,
    pub scripts: Vec<String>,
    /// Further requirement files, relative to this one.
    includes: Vec<String>,
}

#[derive(Debug)]
pub struct Dependency {
    pub name: String,
    /// Needed only to develop, build or test the project.
    pub dev: bool,
}

impl Declared {
    fn depend_on(&mut self, name: &str, dev: bool) {
        self.dependencies.push(Dependency {
            name: name.to_owned(),
            dev,
        });
    }
}

/// A file that could not be used. It never quotes the file, which may hold credentials.
#[derive(Debug, Serialize)]
pub struct Problem {
    pub path: String,
    pub line: Option<usize>,
    pub reason: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "{}:{line}: {}", self.path, self.reason),
            None => write!(out, "{}: {}", self.path, self.reason),
        }
    }
}

struct SyntaxError {
    line: usize,
    reason: &'static str,
}

type Parser = fn(&str) -> Result<Declared, SyntaxError>;

#[derive(Debug, Default)]
pub struct Manifests {
    pub parsed: Vec<Manifest>,
    pub problems: Vec<Problem>,
}

impl Manifests {
    /// Reads every manifest under `root`, which takes in the members of any workspace.
    pub fn read(root: &Path) -> Self {
        let mut pending: Vec<(PathBuf, Ecosystem, Parser)> = Vec::new();
        for path in walk::files(root).into_iter().rev() {
            if let Some((ecosystem, parser)) = recognise(&walk::relative_name(root, &path)) {
                pending.push((path, ecosystem, parser));
            }
        }
        let mut found = Self::default();
        let mut seen = BTreeSet::new();
        while let Some((file, ecosystem, parser)) = pending.pop() {
            if !seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())) {
                continue;
            }
            let path = walk::relative_name(root, &file);
            match parse_file(&file, &path, parser) {
                Ok(declared) => {
                    for include in &declared.includes {
                        pending.insert(0, (file.with_file_name(include), ecosystem, parser));
                    }
                    found.parsed.push(Manifest {
                        path,
                        ecosystem,
                        declared,
                    });
                }
                Err(problem) => found.problems.push(problem),
            }
        }
        found
    }

    /// The scripts of one ecosystem's manifests; `None` when the project has no such manifest.
    pub fn script_names(&self, ecosystem: Ecosystem) -> Option<BTreeSet<&str>> {
        let mut manifests = self
            .parsed
            .iter()
            .filter(|found| found.ecosystem == ecosystem)
            .peekable();
        manifests.peek()?;
        Some(
            manifests
                .flat_map(|found| &found.declared.scripts)
                .map(String::as_str)
                .collect(),
        )
    }
}

fn recognise(path: &str) -> Option<(Ecosystem, Parser)> {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    if folders
        .split('/')
        .any(|folder| TEST_DATA_FOLDERS.contains(&folder))
    {
        return None;
    }
    let lists_requirements =
        name.contains("requirements") || folders.split('/').any(|folder| folder == "requirements");
    Some(match name {
        "Cargo.toml" => (Ecosystem::Cargo, cargo::parse),
        "composer.json" => (Ecosystem::Composer, json::parse_composer),
        "Gemfile" => (Ecosystem::Gem, gemfile::parse),
        "go.mod" => (Ecosystem::Go, go::parse),
        "package.json" => (Ecosystem::Npm, json::parse_npm),
        "pyproject.toml" => (Ecosystem::Pypi, python::parse_pyproject),
        _ if lists_requirements && name.ends_with(".txt") => {
            let dev = name.split(['-', '_', '.']).any(python::is_dev_group);
            let parser: Parser = match dev {
                true => |text| python::parse_requirements(text, true),
                false => |text| python::parse_requirements(text, false),
            };
            (Ecosystem::Pypi, parser)
        }
        _ => return None,
    })
}

fn parse_file(file: &Path, path: &str, parser: Parser) -> Result<Declared, Problem> {
    let problem = |line, reason| Problem {
        path: path.to_owned(),
        line,
        reason,
    };
    let text = crate::text::read(file).map_err(|error| problem(None, error.kind().to_string()))?;
    // As PowerShell saves the output of `pip freeze`.
    if text.contains('\0') {
        return Err(problem(
            Some(1),
            "not UTF-8 text; save it as UTF-8".to_owned(),
        ));
    }
    parser(&crate::text::with_lf(&text))
        .map_err(|error| problem(Some(error.line), error.reason.to_owned()))
}

fn parse_toml(text: &str) -> Result<toml::Value, SyntaxError> {
    let table = text.parse().map_err(|error| SyntaxError {
        line: toml_error_line(text, &error),
        reason: "not valid TOML",
    })?;
    Ok(toml::Value::Table(table))
}

/// The value at a dotted path.
fn lookup<'a>(value: &'a toml::Value, path: &str) -> Option<&'a toml::Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

/// The entries of the table at a dotted path; none if there is no such table.
fn entries<'a>(
    value: &'a toml::Value,
    path: &str,
) -> impl Iterator<Item = (&'a String, &'a toml::Value)> + use<'a> {
    lookup(value, path)
        .and_then(toml::Value::as_table)
        .into_iter()
        .flatten()
}

fn string_at(value: &toml::Value, path: &str) -> Option<String> {
    lookup(value, path)?.as_str().map(str::to_owned)
}
