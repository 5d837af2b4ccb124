//! Finds the server, project and model that a person means by a short name.

use super::{Filter, History, filter::PICKED_MODELS};
use crate::model::paths;
use anyhow::{Result, bail};
use std::collections::BTreeSet;

const CANDIDATES_LISTED: usize = 8;
/// The Jaro-Winkler similarity from which a name is taken for a typo of another.
const SLIP_SIMILARITY: f64 = 0.85;

/// Puts whole names in the filter, and fails if one fits several. Returns a warning for each that fits nothing.
pub fn resolve(history: &History, filter: &mut Filter) -> Result<Vec<String>> {
    let is_named = filter.server.is_some() || filter.project.is_some() || filter.model.is_some();
    if !is_named || history.is_empty()? {
        return Ok(Vec::new());
    }
    let warnings = [
        server(history, filter)?,
        project(history, filter)?,
        model(history, filter)?,
    ];
    Ok(warnings.into_iter().flatten().collect())
}

/// The lower-case words of a name, in any client's spelling.
pub(super) fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn server(history: &History, filter: &mut Filter) -> Result<Option<String>> {
    let Some(typed) = filter.server.clone() else {
        return Ok(None);
    };
    let known = distinct(
        history,
        "SELECT DISTINCT server FROM names WHERE server IS NOT NULL",
    )?;
    if known.contains(&typed) {
        return Ok(None);
    }
    // Only whole words, since `git` is not short for `github`.
    let wanted = words(&typed);
    let holds_it = |name: &&String| {
        !wanted.is_empty() && words(name).windows(wanted.len()).any(|part| part == wanted)
    };
    let mut fitting = Vec::from_iter(known.iter().filter(holds_it));
    if fitting.iter().any(|name| words(name) == wanted) {
        fitting.retain(|name| words(name) == wanted);
    }
    if let Some(server) = only_one("server", &typed, &fitting)? {
        filter.server = Some(server);
        return Ok(None);
    }
    let remedy = did_you_mean(&typed, &known)
        .unwrap_or("`mcp-usage report --period all` lists them".to_owned());
    Ok(Some(format!("no MCP server is named `{typed}`; {remedy}")))
}

fn project(history: &History, filter: &mut Filter) -> Result<Option<String>> {
    let Some(path) = filter.project.clone() else {
        return Ok(None);
    };
    let known = distinct(
        history,
        "SELECT DISTINCT project FROM session_rows WHERE project IS NOT NULL",
    )?;
    if known.iter().any(|project| paths::is_within(project, &path)) {
        return Ok(None);
    }
    let short = filter.short_project.take();
    if let Some(short) = &short
        && let Some(project) = only_one("project", short, &folders_ending_in(short, &known))?
    {
        filter.project = Some(project);
        return Ok(None);
    }
    let remedy = did_you_mean(last_part(&path), &known)
        .unwrap_or("`mcp-usage summary --period all --full` lists the projects".to_owned());
    let place = short.map_or(format!("or below {path}"), |name| {
        format!("a project named `{name}`")
    });
    Ok(Some(format!("no session has run in {place}; {remedy}")))
}

/// Among the projects and the folders above them. One that lies in another is covered by that.
fn folders_ending_in<'a>(name: &str, projects: &'a BTreeSet<String>) -> Vec<&'a str> {
    let ending = format!(
        "/{}",
        name.replace('\\', "/").trim_end_matches('/').to_lowercase()
    );
    let outermost = projects.iter().filter_map(|project| {
        paths::ancestors(project)
            .filter(|folder| folder.to_lowercase().ends_with(&ending))
            .last()
    });
    Vec::from_iter(BTreeSet::from_iter(outermost))
}

fn model(history: &History, filter: &Filter) -> Result<Option<String>> {
    let Some(typed) = &filter.model else {
        return Ok(None);
    };
    if !history
        .select(filter, PICKED_MODELS, |_| Ok(()))?
        .is_empty()
    {
        return Ok(None);
    }
    let known = distinct(history, "SELECT name FROM models")?;
    let remedy = did_you_mean(typed, &known)
        .unwrap_or("`mcp-usage summary --period all --full` lists them".to_owned());
    Ok(Some(format!(
        "no model has `{typed}` in its name; {remedy}"
    )))
}

fn distinct(history: &History, sql: &str) -> Result<BTreeSet<String>> {
    let names = history.select(&Filter::default(), sql, |row| row.get(0))?;
    Ok(BTreeSet::from_iter(names))
}

fn only_one(thing: &str, typed: &str, fitting: &[impl AsRef<str>]) -> Result<Option<String>> {
    if fitting.len() > 1 {
        bail!(
            "`{typed}` fits {} {thing}s; name one of: {}",
            fitting.len(),
            listed(fitting)
        );
    }
    Ok(fitting.first().map(|name| name.as_ref().to_owned()))
}

fn did_you_mean(typed: &str, known: &BTreeSet<String>) -> Option<String> {
    let typed = typed.to_lowercase();
    let similar = Vec::from_iter(known.iter().filter(|name| {
        let name = last_part(name).to_lowercase();
        let is_slip = |part: &str| strsim::jaro_winkler(part, &typed) >= SLIP_SIMILARITY;
        name.contains(&typed) || is_slip(&name) || words(&name).iter().any(|word| is_slip(word))
    }));
    (!similar.is_empty()).then(|| format!("did you mean {}?", listed(&similar)))
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn listed(names: &[impl AsRef<str>]) -> String {
    let first = Vec::from_iter(names.iter().take(CANDIDATES_LISTED).map(AsRef::as_ref)).join(", ");
    match names.len().saturating_sub(CANDIDATES_LISTED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
