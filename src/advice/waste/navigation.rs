//! Code-navigation servers: which one a person has, and where it sat idle.

use super::{
    evidence::Evidence,
    rule::{Claim, Hit, Rule, Severity},
};
use crate::{
    project::catalog::Catalog,
    usage::{
        Filter, History, ServerName,
        report::{Config, presence},
    },
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};

pub const UNUSED_NAVIGATION: Rule = Rule {
    name: "unused-navigation-server",
    severity: Severity::Low,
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
    let loaded = "SELECT DISTINCT session FROM scope CROSS JOIN note_rows USING (thread)
                  WHERE listing IN (SELECT listing FROM listed_servers WHERE server = :server AND state = 'loaded')";
    let called = "SELECT DISTINCT session FROM threads t CROSS JOIN call_rows c ON c.thread = t.id
                  WHERE c.is_mcp AND t.session IN (SELECT session FROM scope)
                      AND c.tool IN (SELECT id FROM names WHERE server = :server)";
    let present = presence(
        history,
        &Filter {
            server: None,
            ..filter.clone()
        },
    )?;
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
        let config = present
            .get(&server)
            .map_or(Config::None, |presence| presence.config());
        if config == Config::Enabled || (config == Config::None && loaded.len() + called.len() > 0)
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
