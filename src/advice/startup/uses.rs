//! Every sign that a server or a skill is wanted. One is enough to veto advice.

use crate::{
    clients::claude::{Wiring, project_root},
    model::names,
    settings::Settings,
    time::Window,
    usage::{Filter, History},
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::path::Path;

/// What was called, typed, attached or read as a skill, and where, in one pass over the calls.
const INVOKED: &str = ", invoked AS MATERIALIZED (
        SELECT DISTINCT project, iif(is_mcp, tool, target) AS name, action IS 'skill' AS is_skill FROM calls
        WHERE is_mcp OR action IN ('skill', 'resource')
            OR (target IN (SELECT id FROM names WHERE name GLOB '*/SKILL.md') AND action <> 'edit')),
    typed AS MATERIALIZED (
        SELECT DISTINCT project, listing FROM notes
        WHERE +listing IN (SELECT listing FROM listing_items WHERE kind IN ('command', 'resource')))
    SELECT i.project, n.server, n.tool, n.name, i.is_skill FROM invoked i CROSS JOIN names n ON n.id = i.name
    UNION ALL SELECT t.project, n.server, NULL, n.name, i.kind = 'command'
    FROM typed t CROSS JOIN listing_items i ON i.listing = t.listing CROSS JOIN names n ON n.id = i.name
    WHERE i.kind IN ('command', 'resource')";

type Invoked = (Option<String>, Option<String>, Option<String>, String, bool);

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
        let canonical = |raw: &str| settings.config.aliases.canonical(raw);
        let mut connector_calls = Vec::new();
        for (project, server, tool, name, is_skill) in
            history.select(filter, INVOKED, |row| Invoked::try_from(row))?
        {
            // A server's own prompts and skills are invoked as `server:name`.
            let provider = name
                .rsplit_once(':')
                .filter(|_| is_skill)
                .map(|(provider, _)| canonical(provider));
            connector_calls.extend(
                tool.filter(|_| server.as_deref().is_some_and(is_uuid))
                    .map(|tool| (tool, project.clone())),
            );
            for server in server.into_iter().chain(provider) {
                uses.add_server(&server, &project);
            }
            uses.skills.extend(is_skill.then(|| bare(&name).to_owned()));
            // The model can also follow a skill by reading its file.
            let folder = name
                .strip_suffix("/SKILL.md")
                .and_then(|folder| folder.rsplit('/').next());
            uses.skills.extend(folder.map(str::to_owned));
        }

        // The desktop app names connectors by UUID, so any that has the called tool may be meant.
        let sql = "SELECT server FROM names WHERE kind = 'tool' AND name GLOB 'mcp__claude_ai_*' AND tool = ?1";
        let mut select = history.conn().prepare(sql)?;
        for (tool, project) in connector_calls {
            for server in select.query_map([tool], |row| row.get::<_, String>(0))? {
                uses.add_server(&server?, &project);
            }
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
                uses.add_server(&canonical(&server), &project);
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

    fn add_server(&mut self, server: &str, project: &Option<String>) {
        self.servers
            .entry(spelling(server))
            .or_default()
            .insert(project.clone());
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

fn is_uuid(server: &str) -> bool {
    server.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn bare(skill: &str) -> &str {
    let skill = skill.trim_start_matches('/');
    skill.rsplit_once(':').map_or(skill, |(_, name)| name)
}
