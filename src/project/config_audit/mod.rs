//! `audit-config`: what has gone stale in agents' instruction and config files.

mod checks;
mod context;
mod hints;
mod project;
mod references;
#[cfg(test)]
mod tests;
mod tools;

use crate::{
    clients::{
        Reach,
        agent_files::{self, AgentFile},
    },
    environment::Environment,
    project::compression::{self, Evidence},
    settings::Settings,
    usage::History,
};
use anyhow::Result;
use references::Reference;
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};
use tools::KnownTools;

/// Shorter sentences repeat by chance.
const REDUNDANT_CHARS: usize = 30;

#[derive(Debug, Serialize)]
pub struct ConfigAudit {
    pub project: PathBuf,
    pub files: Vec<AuditedFile>,
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct AuditedFile {
    pub file: String,
    pub scope: Reach,
    pub clients: Vec<&'static str>,
    /// None for a config file, which the model never reads.
    pub tokens_est: Option<u64>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub category: Category,
    pub message: String,
    pub fix: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    InvalidJson,
    DeadPath,
    StaleSymbol,
    StaleScript,
    StaleTool,
    Bloat,
    ScopeLeak,
    Redundancy,
}

struct Loaded {
    agent: AgentFile,
    name: String,
    text: String,
    references: Vec<(usize, Reference)>,
}

/// Audits the files that apply to `project`, the user's global ones included.
pub fn audit_config(history: &History, project: &Path, settings: &Settings) -> Result<ConfigAudit> {
    let places = Places {
        project,
        env: &settings.env,
    };
    Ok(audit(&places, KnownTools::load(history)?))
}

fn audit(places: &Places, mut tools: KnownTools) -> ConfigAudit {
    let (mut findings, mut warnings) = (BTreeSet::new(), Vec::new());
    let files = load(places, &mut findings, &mut warnings);
    for (_, reference) in files.iter().flat_map(|file| &file.references) {
        if let Reference::Server(name) = reference {
            tools.add_configured(name);
        }
    }
    let checks = checks::Checks {
        places,
        project: project::Project::at(places.project),
        tools: &tools,
    };
    findings.extend(files.iter().flat_map(|file| checks.run(file)));
    findings.extend(redundancy(&files));
    let files = files.into_iter().map(|file| AuditedFile {
        tokens_est: file.tokens(),
        file: file.name,
        scope: file.agent.reach,
        clients: file.agent.clients,
    });
    ConfigAudit {
        project: places.project.to_owned(),
        files: files.collect(),
        findings: findings.into_iter().collect(),
        warnings,
    }
}

/// Reads every agent file, and the Markdown files that they import.
fn load(
    places: &Places,
    findings: &mut BTreeSet<Finding>,
    warnings: &mut Vec<String>,
) -> Vec<Loaded> {
    let mut agents = agent_files::find(places.env, places.project);
    let mut files = Vec::new();
    let mut next = 0;
    while let Some(agent) = agents.get(next).cloned() {
        next += 1;
        let name = places.name(&agent.path);
        let mut file = match crate::text::read(&agent.path) {
            Ok(text) => Loaded {
                agent,
                name,
                text: crate::text::with_lf(&text),
                references: Vec::new(),
            },
            Err(error) => {
                warnings.push(format!("cannot read {name}: {error}"));
                continue;
            }
        };
        if !file.agent.is_config() {
            file.references = references::in_markdown(&file.text);
        } else if file.name.ends_with(".json") {
            let is_strict = file.agent.is_strict_json();
            file.references = references::in_json(&file.text, is_strict).unwrap_or_else(|line| {
                let (message, fix) = (
                    "the file is not valid JSON",
                    "repair it, or the client ignores it",
                );
                findings.insert(file.finding(
                    line,
                    Category::InvalidJson,
                    message.into(),
                    fix.into(),
                ));
                Vec::new()
            });
        }
        for (_, reference) in &file.references {
            if let Reference::Import(import) = reference {
                let path = places.resolve(file.folder(), import);
                let is_markdown = import.ends_with(".md") && path.is_file();
                if let Some(imported) = file.agent.import(path).filter(|_| is_markdown) {
                    agent_files::add(&mut agents, imported);
                }
            }
        }
        files.push(file);
    }
    // An import can add a client to a file that was read before it.
    for file in &mut files {
        if let Some(agent) = agents.iter().find(|agent| agent.path == file.agent.path) {
            file.agent.clients.clone_from(&agent.clients);
        }
    }
    files
}

/// One finding for each file that repeats another which the same client always loads.
fn redundancy(files: &[Loaded]) -> Vec<Finding> {
    let mut earlier = BTreeMap::<&str, Evidence>::new();
    let mut findings = Vec::new();
    for file in files.iter().filter(|file| !file.agent.is_config()) {
        let mut repeated = BTreeMap::<String, BTreeSet<usize>>::new();
        for client in &file.agent.clients {
            let evidence = earlier.entry(client).or_default();
            for removal in compression::propose(&file.name, &file.text, &[evidence]).removals {
                let telling = removal
                    .citations
                    .into_iter()
                    .find(|cited| cited.sentence.chars().count() > REDUNDANT_CHARS);
                if let Some(cited) = telling {
                    repeated
                        .entry(cited.source)
                        .or_default()
                        .insert(removal.line);
                }
            }
            if !agent_files::is_conditional(&file.text) {
                evidence.add(&file.name, &file.text);
            }
        }
        findings.extend(repeated.into_iter().filter_map(|(source, lines)| {
            let message = match lines.len() - 1 {
                0 => format!("this line repeats {source}"),
                more => format!("this line and {more} more repeat {source}"),
            };
            let fix = "keep one copy: both files are loaded together".into();
            Some(file.finding(*lines.first()?, Category::Redundancy, message, fix))
        }));
    }
    findings
}

/// The folders that paths in agent files start from.
struct Places<'a> {
    project: &'a Path,
    env: &'a Environment,
}

impl Places<'_> {
    /// Where `path`, written in a file of `folder`, leads.
    fn resolve(&self, folder: &Path, path: &str) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(below_home) => self.env.home.join(below_home),
            None => folder.join(path.strip_prefix("./").unwrap_or(path)),
        }
    }

    fn name(&self, path: &Path) -> String {
        match (
            path.starts_with(self.project),
            path.starts_with(&self.env.home),
        ) {
            (false, true) => format!(
                "~/{}",
                crate::project::walk::relative_name(&self.env.home, path)
            ),
            _ => crate::project::walk::relative_name(self.project, path),
        }
    }
}

impl Loaded {
    fn folder(&self) -> &Path {
        self.agent.path.parent().unwrap_or(&self.agent.path)
    }

    fn tokens(&self) -> Option<u64> {
        (!self.agent.is_config()).then(|| compression::tokens_of(self.text.lines()))
    }

    fn finding(&self, line: usize, category: Category, message: String, fix: String) -> Finding {
        let severity = match category {
            Category::InvalidJson | Category::DeadPath => Severity::Error,
            Category::Redundancy => Severity::Info,
            _ => Severity::Warning,
        };
        Finding {
            severity,
            file: self.name.clone(),
            line,
            category,
            message,
            fix,
        }
    }
}
