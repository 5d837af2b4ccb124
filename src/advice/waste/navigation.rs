//! Code-navigation servers: which one a person has, and where it sat idle.

use super::{
    evidence::Evidence,
    rule::{Claim, Hit, Rule},
};
use crate::{
    project::catalog::Catalog,
    usage::{
        Filter, History, ServerName,
        server_config::{ServerConfig, configs},
    },
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};

pub const UNUSED_NAVIGATION: Rule = Rule {
    name: "unused-navigation-server",
    title: "Use the navigation server",
    is_modelled: false,
    description: || {
        "Sessions loaded a code-navigation server, never called it, and read and searched files instead.".to_owned()
    },
    advice: |_| "Say in your instructions when to use the server, or switch it off.".to_owned(),
    find,
};

#[derive(Default)]
pub struct Navigation {
    /// The one that most sessions had, of those not switched off.
    pub available: Option<ServerName>,
    /// By session: one that it loaded, if it called none.
    pub idle: HashMap<i64, ServerName>,
}

pub fn survey(history: &History, filter: &Filter, catalog: &Catalog) -> Result<Navigation> {
    let known = "SELECT DISTINCT server FROM names WHERE server IS NOT NULL";
    let mut servers: Vec<String> = history.select(filter, known, |row| row.get(0))?;
    servers.retain(|server| catalog.servers.navigation.matches(server));
    if servers.is_empty() {
        return Ok(Navigation::default());
    }
    servers.sort();

    // Whether a session had or used a server does not depend on where the window cuts it.
    let loaded = "SELECT DISTINCT session FROM thread_facts t CROSS JOIN attachment_rows USING (thread)
                  WHERE listing IN (SELECT listing FROM listed_servers WHERE server = :server AND state = 'loaded') /* filter */";
    let called = "SELECT DISTINCT session FROM threads CROSS JOIN tool_totals ON thread = id
                  WHERE is_mcp AND session IN (SELECT session FROM thread_facts t WHERE true /* filter */)
                      AND tool IN (SELECT id FROM names WHERE server = :server)";
    let configs = configs(history, filter)?;
    let (mut idle, mut users, mut candidates) =
        (HashMap::default(), HashSet::default(), Vec::new());
    let names = history.server_names()?;
    for server in servers {
        let name = names.of(&server);
        let filter = Filter {
            server: Some(server.clone()),
            ..filter.clone()
        };
        let sessions = |sql| history.select(&filter, sql, |row| row.get::<_, i64>(0));
        let (loaded, called) = (sessions(loaded)?, sessions(called)?);
        let is_on = |config: &ServerConfig| {
            !config.is_disabled(None) && config.disabled_projects().next().is_none()
        };
        if configs
            .get(&server)
            .map_or(loaded.len() + called.len() > 0, |configs| {
                configs.values().any(is_on)
            })
        {
            candidates.push((called.len(), loaded.len(), name.clone()));
        }
        idle.extend(loaded.into_iter().map(|session| (session, name.clone())));
        users.extend(called);
    }
    idle.retain(|session, _| !users.contains(session));
    Ok(Navigation {
        available: candidates.into_iter().max().map(|(.., server)| server),
        idle,
    })
}

fn find<'a>(evidence: &'a Evidence<'a>) -> Vec<Hit<'a>> {
    let Evidence {
        survey, session, ..
    } = evidence;
    let hit = |server: &'a ServerName| {
        let looks = (session.steps.iter()).filter(|step| evidence.only_looks(step));
        Hit {
            subject: server.to_string().into(),
            server: Some(server),
            claims: looks.map(|step| Claim { step, saving: None }).collect(),
        }
    };
    Vec::from_iter(survey.navigation.idle.get(&session.id).map(hit))
}
