//! Which of a project's dependencies have a server or a skill, and whether it is used.

use crate::{
    project::{
        catalog::{Catalog, Priority, Technology},
        manifest::{Ecosystem, Manifests, Problem},
    },
    time::Window,
    usage::{
        Filter, History,
        blocks::Blocks,
        calls::calls_by_server,
        presence::{Config, presence},
        stats::share,
    },
};
use anyhow::Result;
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

#[derive(Serialize)]
pub struct Coverage {
    #[serde(flatten)]
    pub window: Window,
    pub project: String,
    pub manifests: Vec<String>,
    /// Manifests that could not be read, and whose dependencies are therefore missing.
    pub problems: Vec<Problem>,
    /// Dependencies in each state.
    pub counts: BTreeMap<State, u64>,
    /// The technologies of high or medium priority that the project uses.
    pub technologies: u64,
    /// The share of those that have tooling of their own, used or idle.
    pub coverage: Option<f64>,
    /// By state, then priority.
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    /// A server or skill for it was called in the window.
    Used,
    /// One is configured or was loaded, but was not called.
    Idle,
    /// There is only a server for the documentation of any library.
    #[strum(to_string = "docs only")]
    DocsOnly,
    Gap,
    /// Not in the catalog.
    #[default]
    Unknown,
}

#[derive(Serialize)]
pub struct Dependency {
    pub name: String,
    pub ecosystem: Ecosystem,
    pub state: State,
    pub technology: Option<String>,
    pub category: Option<String>,
    pub priority: Option<Priority>,
    /// Whether every manifest needs it only for development.
    pub dev: bool,
    /// The evidence for its state.
    pub tooling: Vec<Tooling>,
    pub manifests: BTreeSet<String>,
}

#[derive(Clone, Serialize)]
pub struct Tooling {
    pub kind: Kind,
    pub name: String,
    /// The name to show, which differs for a server.
    #[serde(skip)]
    pub label: String,
    pub calls: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Server,
    Skill,
}

impl Dependency {
    pub fn unknown(ecosystem: Ecosystem, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ecosystem,
            state: State::Unknown,
            technology: None,
            category: None,
            priority: None,
            dev: true,
            tooling: Vec::new(),
            manifests: BTreeSet::new(),
        }
    }
}

/// `tree` holds the manifests. The filter picks the history that shows which tooling there is.
pub fn coverage(
    history: &History,
    filter: &Filter,
    catalog: &Catalog,
    tree: &Path,
) -> Result<Coverage> {
    let manifests = Manifests::read(tree);
    let mut available = servers(history, filter)?;
    available.extend(skills(history, filter)?);

    let mut dependencies = declared(&manifests);
    let mut counts = BTreeMap::from(
        [
            State::Used,
            State::Idle,
            State::DocsOnly,
            State::Gap,
            State::Unknown,
        ]
        .map(|state| (state, 0)),
    );
    let mut has_tooling = BTreeMap::new();
    for dependency in &mut dependencies {
        if let Some((name, technology)) = catalog.find(dependency.ecosystem, &dependency.name) {
            (dependency.state, dependency.tooling) = judge(technology, catalog, &available);
            dependency.technology = Some(name.to_owned());
            dependency.category = Some(technology.category.clone());
            dependency.priority = Some(technology.priority);
            if technology.priority != Priority::Low {
                has_tooling.insert(name, matches!(dependency.state, State::Used | State::Idle));
            }
        }
        *counts.entry(dependency.state).or_default() += 1;
    }
    dependencies.retain(|dependency| {
        filter.server.is_none()
            || dependency
                .tooling
                .iter()
                .any(|it| filter.picks(Some(&it.name)))
    });
    dependencies.sort_by_key(|dependency| {
        (
            dependency.state,
            dependency.priority,
            dependency.technology.clone(),
        )
    });
    let covered = has_tooling.values().filter(|covered| **covered).count() as u64;
    Ok(Coverage {
        window: filter.window,
        project: tree.display().to_string(),
        manifests: manifests
            .parsed
            .into_iter()
            .map(|manifest| manifest.path)
            .collect(),
        problems: manifests.problems,
        counts,
        technologies: has_tooling.len() as u64,
        coverage: share(covered, has_tooling.len() as u64),
        dependencies,
    })
}

/// Each package once, leaving out those that the project itself provides.
fn declared(manifests: &Manifests) -> Vec<Dependency> {
    let mut packages = BTreeMap::new();
    for manifest in &manifests.parsed {
        let ecosystem = manifest.ecosystem;
        for needed in &manifest.declared.dependencies {
            let key = (ecosystem, ecosystem.canonical(&needed.name));
            let package = packages
                .entry(key)
                .or_insert_with(|| Dependency::unknown(ecosystem, &needed.name));
            package.dev &= needed.dev;
            package.manifests.insert(manifest.path.clone());
        }
    }
    for manifest in &manifests.parsed {
        let Some(name) = &manifest.declared.name else {
            continue;
        };
        let key = (manifest.ecosystem, manifest.ecosystem.canonical(name));
        // An example called `express` that depends on express does not provide it.
        if packages
            .get(&key)
            .is_some_and(|package| !package.manifests.contains(&manifest.path))
        {
            packages.remove(&key);
        }
    }
    packages.into_values().collect()
}

fn judge(
    technology: &Technology,
    catalog: &Catalog,
    available: &[Tooling],
) -> (State, Vec<Tooling>) {
    let matching = |test: &dyn Fn(&Tooling) -> bool| -> Vec<Tooling> {
        available.iter().filter(|it| test(it)).cloned().collect()
    };
    let own = matching(&|it| match it.kind {
        Kind::Server => technology.servers.matches(&it.name),
        Kind::Skill => technology.skills.matches(&it.name),
    });
    if own.iter().any(|it| it.calls > 0) {
        return (State::Used, own);
    }
    if !own.is_empty() {
        return (State::Idle, own);
    }
    let docs = matching(&|it| it.kind == Kind::Server && catalog.servers.docs.matches(&it.name));
    (
        if docs.is_empty() {
            State::Gap
        } else {
            State::DocsOnly
        },
        docs,
    )
}

/// Those called in the window, and those there to be called.
fn servers(history: &History, filter: &Filter) -> Result<Vec<Tooling>> {
    let mut calls = calls_by_server(history, filter)?;
    for (server, presence) in presence(
        history,
        &filter.whole(),
        &Blocks::load(history, &filter.mcp_only())?,
    )? {
        if presence.config() == Config::Enabled
            || (presence.config() == Config::None && !presence.loaded_sessions.is_empty())
        {
            calls.entry(server).or_default();
        }
    }
    let names = history.server_names()?;
    Ok(calls
        .into_iter()
        .map(|(name, calls)| Tooling {
            kind: Kind::Server,
            label: names.of(&name).to_string(),
            name,
            calls,
        })
        .collect())
}

/// Those called or typed in the window, and those that its sessions listed.
fn skills(history: &History, filter: &Filter) -> Result<Vec<Tooling>> {
    let sql = "SELECT n.name, sum(calls) FROM (
                   SELECT target AS name, 1 AS calls FROM thread_facts t CROSS JOIN call_rows USING (thread)
                   WHERE action = 'skill' AND at >= :since AND at < :until /* filter */
                   UNION ALL SELECT i.name, iif(i.kind = 'command', times, 0)
                   FROM (SELECT listing, count(*) AS times FROM thread_facts t CROSS JOIN attachment_rows USING (thread)
                       WHERE at >= :since AND at < :until /* filter */ GROUP BY listing)
                   JOIN listing_items i USING (listing)
                   WHERE i.kind IN ('skill', 'command')
               ) seen JOIN names n ON n.id = seen.name GROUP BY n.name ORDER BY n.name";
    history.select(filter, sql, |row| {
        Ok(Tooling {
            kind: Kind::Skill,
            name: row.get(0)?,
            label: row.get(0)?,
            calls: row.get(1)?,
        })
    })
}
