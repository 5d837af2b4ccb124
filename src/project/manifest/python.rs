//! `requirements.txt` and `pyproject.toml`.

use toml::Value;

use super::{Declared, SyntaxError, entries, lookup, parse_toml, string_at};

const DEV_GROUPS: [&str; 8] = [
    "dev",
    "development",
    "test",
    "tests",
    "testing",
    "lint",
    "doc",
    "docs",
];
const ARCHIVES: [&str; 3] = [".whl", ".zip", ".tar.gz"];

pub fn is_dev_group(name: &str) -> bool {
    DEV_GROUPS.contains(&name)
}

pub fn parse_requirements(text: &str, dev: bool) -> Result<Declared, SyntaxError> {
    let mut declared = Declared::default();
    let mut continued = false;
    for (content, line) in text.lines().zip(1..) {
        let code = without_comment(content).trim();
        if std::mem::replace(&mut continued, code.ends_with('\\')) || code.is_empty() {
            continue;
        }
        if let Some(file) = code
            .strip_prefix("--requirement")
            .or(code.strip_prefix("-r"))
        {
            if !file.contains("://") {
                declared
                    .includes
                    .push(file.trim_start_matches([' ', '\t', '=']).to_owned());
            }
        } else if let Some(name) =
            requirement_name(code.split_once("#egg=").map_or(code, |(_, egg)| egg))
        {
            declared.depend_on(name, dev);
        } else if !is_option_or_location(code) {
            return Err(SyntaxError {
                line,
                reason: "not a requirement",
            });
        }
    }
    Ok(declared)
}

pub fn parse_pyproject(text: &str) -> Result<Declared, SyntaxError> {
    let root = parse_toml(text)?;
    let mut declared = Declared {
        name: string_at(&root, "project.name").or_else(|| string_at(&root, "tool.poetry.name")),
        ..Declared::default()
    };
    for (path, dev) in [
        ("project.dependencies", false),
        ("tool.poetry.dependencies", false),
        ("tool.poetry.dev-dependencies", true),
        ("tool.uv.dev-dependencies", true),
    ] {
        add_group(&mut declared, lookup(&root, path), dev);
    }
    for (extra, group) in entries(&root, "project.optional-dependencies") {
        add_group(&mut declared, Some(group), is_dev_group(extra));
    }
    for (_, group) in
        entries(&root, "dependency-groups").chain(entries(&root, "tool.pdm.dev-dependencies"))
    {
        add_group(&mut declared, Some(group), true);
    }
    for (name, group) in entries(&root, "tool.poetry.group") {
        add_group(&mut declared, group.get("dependencies"), name != "main");
    }
    Ok(declared)
}

/// Adds a list of requirements, or Poetry's table of names.
fn add_group(declared: &mut Declared, group: Option<&Value>, dev: bool) {
    match group {
        Some(Value::Array(requirements)) => {
            for name in requirements
                .iter()
                .filter_map(Value::as_str)
                .filter_map(requirement_name)
            {
                declared.depend_on(name, dev);
            }
        }
        Some(Value::Table(packages)) => {
            for (name, detail) in packages {
                if name != "python" && detail.get("path").is_none() {
                    declared.depend_on(name, dev);
                }
            }
        }
        _ => {}
    }
}

/// The name that starts a requirement such as `uvicorn[standard]>=0.30; os_name == "posix"`.
fn requirement_name(requirement: &str) -> Option<&str> {
    let requirement = requirement.trim();
    let in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let (name, rest) = requirement.split_at(
        requirement
            .find(|c| !in_name(c))
            .unwrap_or(requirement.len()),
    );
    let well_formed = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !is_archive(name)
        && rest
            .trim_start()
            .chars()
            .next()
            .is_none_or(|next| "[(<>=!~;@&\\-".contains(next));
    well_formed.then_some(name)
}

fn is_option_or_location(code: &str) -> bool {
    code.starts_with(['-', '.', '$']) || code.contains(['/', '\\']) || is_archive(code)
}

fn is_archive(name: &str) -> bool {
    ARCHIVES.iter().any(|extension| name.ends_with(extension))
}

/// A `#` starts a comment only after white space: elsewhere it is part of a URL.
fn without_comment(line: &str) -> &str {
    let comment = line
        .match_indices('#')
        .find(|(at, _)| *at == 0 || line[..*at].ends_with([' ', '\t']));
    comment.map_or(line, |(at, _)| &line[..at])
}
