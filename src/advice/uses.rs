//! Every sign that something is wanted. One is enough to rule out advice against it.

use crate::{
    clients::{self, Client, Provider, Reference, Subject, project_root},
    db::row::row,
    model::{Action, paths},
    settings::Settings,
    time::Window,
    usage::{Filter, History},
};
use anyhow::Result;
use foldhash::HashMap;
use std::collections::BTreeMap;

/// Where each thing is used, by project root, and how that is known. `None` stands for all projects.
#[derive(Default)]
pub struct Uses(HashMap<(Subject, String), BTreeMap<Option<String>, &'static str>>);

row! {
    struct Used {
        project: Option<String>,
        name: String,
        server: Option<String>,
        tool: Option<String>,
        /// `None` for a call to the tool that `name` is.
        action: Option<Action>,
    }
}

impl Uses {
    /// Use after the window's end counts too: the advice would be acted on today.
    pub fn gather(
        history: &History,
        filter: &Filter,
        client: &dyn Client,
        settings: &Settings,
    ) -> Result<Self> {
        let filter = &Filter {
            window: Window {
                until: None,
                ..filter.window
            },
            client: Some(client.info().id.clone()),
            ..filter.clone()
        };
        let (mut uses, mut roots) = (Self::default(), HashMap::default());
        // By tool, the roots.
        let mut connector_calls = HashMap::<String, Vec<_>>::default();
        for Used {
            project,
            name,
            server,
            tool,
            action,
        } in history.rows(filter, include_str!("uses.sql"))?
        {
            let root = project.map(|project| {
                roots
                    .entry(project)
                    .or_insert_with_key(|project| project_root(project))
                    .clone()
            });
            let mut add =
                |subject, name: &str, reason| uses.add(subject, name, root.clone(), reason);
            let reason = if action.is_none() {
                "it was called"
            } else {
                "one of its prompts, resources or messages was used"
            };
            server
                .iter()
                .for_each(|server| add(Subject::Server, server, reason));
            match action {
                None => add(Subject::Tool, &name, reason),
                Some(Action::Subagent) => add(Subject::Agent, &name, "it was started"),
                Some(Action::Skill) => {
                    add(Subject::Skill, &name, "it was invoked");
                    // A server's own prompts and skills are invoked as `server:name`.
                    if let Some((provider, _)) = name.trim_start_matches('/').rsplit_once(':') {
                        add(
                            Subject::Server,
                            &settings.config.aliases.canonical(provider),
                            reason,
                        );
                        add(Subject::Plugin, provider, "one of its commands was invoked");
                    }
                }
                Some(Action::Read) => add(
                    Subject::Skill,
                    name.rsplit('/').nth(1).unwrap_or_default(),
                    "its file was read",
                ),
                Some(_) => {}
            }
            if let Some(tool) = tool.filter(|_| server.as_deref().is_some_and(clients::is_uuid)) {
                connector_calls.entry(tool).or_default().push(root);
            }
        }
        if connector_calls.is_empty() {
            return Ok(uses);
        }
        // The desktop app names connectors by UUID, so any that has the called tool may be meant.
        let sql = "SELECT server, name, tool FROM names WHERE kind = 'tool' AND server IS NOT NULL";
        let tools: Vec<(String, String, String)> =
            history.select(filter, sql, |row| row.try_into())?;
        for (server, name, tool) in tools {
            let roots = connector_calls.get(&tool);
            let roots = roots.filter(|_| client.provider(&server) == Some(Provider::Connector));
            for root in roots.into_iter().flatten() {
                let reason = "a connector with one of its tools was called by its id";
                uses.add(Subject::Server, &server, root.clone(), reason);
                let reason = "it was called by its connector's id";
                uses.add(Subject::Tool, &name, root.clone(), reason);
            }
        }
        Ok(uses)
    }

    pub fn add_references(&mut self, references: &[Reference], settings: &Settings) {
        for Reference {
            subject,
            name,
            project,
            reason,
        } in references
        {
            let name = if *subject == Subject::Server {
                settings.config.aliases.canonical(name)
            } else {
                name.clone()
            };
            self.add(
                *subject,
                &name,
                project.as_deref().map(clients::project_root),
                reason,
            );
        }
    }

    fn add(&mut self, subject: Subject, name: &str, root: Option<String>, reason: &'static str) {
        self.0
            .entry((subject, spelling(subject, name)))
            .or_default()
            .entry(root)
            .or_insert(reason);
    }

    /// How it is known to be used anywhere.
    pub fn of(&self, subject: Subject, name: &str) -> Option<&'static str> {
        self.0
            .get(&(subject, spelling(subject, name)))?
            .values()
            .next()
            .copied()
    }

    /// Use above or below a project counts, except that the home folder is above everything.
    pub fn of_server_in(&self, server: &str, project: &str, home: &str) -> Option<&'static str> {
        let is_below = |inner: &str, outer: &str| {
            inner == outer || outer != home && paths::is_within(inner, outer)
        };
        let mut uses = self
            .0
            .get(&(Subject::Server, spelling(Subject::Server, server)))?
            .iter();
        let related = uses.find(|(used, _)| {
            used.as_ref()
                .is_none_or(|used| is_below(used, project) || is_below(project, used))
        });
        related.map(|(_, reason)| *reason)
    }

    /// The names that are in use, for one kind of subject.
    pub fn all(&self, subject: Subject) -> impl Iterator<Item = &str> {
        self.0
            .keys()
            .filter(move |(kind, _)| *kind == subject)
            .map(|(_, name)| &**name)
    }
}

fn spelling(subject: Subject, name: &str) -> String {
    match subject {
        // A plugin's prefix may be left out when one of its parts is invoked.
        Subject::Skill | Subject::Agent => {
            name.rsplit([':', '/']).next().unwrap_or(name).to_owned()
        }
        Subject::Plugin => name.split('@').next().unwrap_or(name).to_owned(),
        // The terminal's `claude-in-chrome` is the desktop app's `Claude_in_Chrome`.
        _ => name.to_lowercase().replace('-', "_"),
    }
}
