//! Every sign that a server or a skill is wanted. One is enough to veto advice.

use crate::{
    analysis::{Filter, History},
    model::names,
    settings::Settings,
    source::claude::{Wiring, project_root},
    time::Window,
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::path::Path;

#[derive(Default)]
pub struct Uses {
    /// By `spelling`, the projects in which each server is used; `None` stands for all of them.
    servers: HashMap<String, HashSet<Option<String>>>,
    /// Without their plugin's prefix, which may be left out when one is invoked.
    skills: HashSet<String>,
    /// Skills whose visibility the user has decided on already.
    settled_skills: HashSet<String>,
}

impl Uses {
    /// Use after the window's end counts too: the advice would be acted on today.
    pub fn gather(history: &History, own: &Filter, settings: &Settings) -> Result<Self> {
        let filter = &Filter {
            window: Window {
                until: None,
                ..own.window
            },
            ..own.clone()
        };
        let mut uses = Self::default();
        let sql = ", invoked AS MATERIALIZED (SELECT listing, name, kind FROM listing_items WHERE kind IN ('command', 'resource'))
            SELECT DISTINCT c.project, n.server, n.name, c.action IS 'skill' FROM calls c
            CROSS JOIN names n ON n.id = iif(c.is_mcp, c.tool, c.target) WHERE c.is_mcp OR c.action IN ('skill', 'resource')
            UNION SELECT t.project, n.server, n.name, i.kind = 'command' FROM notes t
            JOIN invoked i ON i.listing = t.listing JOIN names n ON n.id = i.name";
        let invoked = history.select(filter, sql, |row| {
            <(Option<String>, Option<String>, String, bool)>::try_from(row)
        })?;
        let canonical = |raw: &str| settings.config.aliases.canonical(raw);
        for (project, server, name, is_skill) in invoked {
            // A server's own prompts and skills are invoked as `server:name`.
            let provider = name
                .rsplit_once(':')
                .filter(|_| is_skill)
                .map(|(provider, _)| canonical(provider));
            for server in server.into_iter().chain(provider) {
                uses.servers
                    .entry(spelling(&server))
                    .or_default()
                    .insert(project.clone());
            }
            uses.skills.extend(is_skill.then(|| bare(&name).to_owned()));
        }

        // The desktop app names connectors by UUID, so one that has the called tool may be meant.
        let sql = "SELECT DISTINCT n.server, c.project
            FROM (SELECT DISTINCT tool_name, project FROM mcp WHERE server LIKE '________-____-____-____-____________') c
            JOIN names n ON n.tool = c.tool_name WHERE n.name GLOB 'mcp__claude_ai_*'";
        for (server, project) in history.select(filter, sql, |row| <(String, _)>::try_from(row))? {
            uses.servers
                .entry(spelling(&server))
                .or_default()
                .insert(project);
        }

        // The model can also follow a skill by reading its file.
        let sql = "SELECT DISTINCT n.name FROM calls c CROSS JOIN names n ON n.id = c.target
            WHERE c.action IN ('read', 'shell_read') AND n.name GLOB '*/SKILL.md'";
        for file in history.select(filter, sql, |row| row.get::<_, String>(0))? {
            uses.skills
                .extend(file.rsplit('/').nth(1).map(str::to_owned));
        }

        let sql = "SELECT DISTINCT project FROM scope WHERE project IS NOT NULL";
        let projects = history.select(filter, sql, |row| row.get::<_, String>(0))?;
        let folders: HashSet<_> = projects
            .into_iter()
            .flat_map(|project| [project_root(&project), project])
            .collect();
        let wirings = folders
            .into_iter()
            .map(|folder| (Wiring::of_project(Path::new(&folder)), Some(folder)));
        for (wiring, project) in wirings.chain([(Wiring::of_user(settings), None)]) {
            for server in wiring.servers {
                uses.servers
                    .entry(spelling(&canonical(&server)))
                    .or_default()
                    .insert(project.clone());
            }
            uses.skills
                .extend(wiring.skills.iter().map(|skill| bare(skill).to_owned()));
            uses.settled_skills.extend(wiring.overridden_skills);
        }
        for projects in uses.servers.values_mut() {
            *projects = projects
                .drain()
                .map(|project| project.as_deref().map(project_root))
                .collect();
        }
        Ok(uses)
    }

    pub fn has_server(&self, server: &str) -> bool {
        self.servers.contains_key(&spelling(server))
    }

    /// Use above or below a project counts, except that the home folder is above everything.
    pub fn has_server_in(&self, server: &str, project: &str, home: &Path) -> bool {
        let home = names::normalise_path(&home.to_string_lossy());
        let is_below = |inner: &str, outer: &str| {
            inner == outer || (outer != home && Path::new(inner).starts_with(outer))
        };
        let is_related = |used: &String| is_below(used, project) || is_below(project, used);
        self.servers
            .get(&spelling(server))
            .into_iter()
            .flatten()
            .any(|used| used.as_ref().is_none_or(is_related))
    }

    pub fn wants_skill(&self, skill: &str) -> bool {
        self.skills.contains(bare(skill)) || self.has_settled(skill)
    }

    pub fn has_settled(&self, skill: &str) -> bool {
        self.settled_skills.contains(skill)
    }
}

/// The terminal's `claude-in-chrome` is the desktop app's `Claude_in_Chrome`.
fn spelling(server: &str) -> String {
    server.to_lowercase().replace('-', "_")
}

fn bare(skill: &str) -> &str {
    let skill = skill.trim_start_matches('/');
    skill.rsplit_once(':').map_or(skill, |(_, name)| name)
}
