//! Which part of history a question is about.

use crate::{
    model::ClientId,
    settings::Settings,
    time::{Time, Window},
};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::{Component, Path};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub now: Time,
    pub window: Window,
    /// This project and those below it.
    pub project: Option<String>,
    /// What was typed for `project`, if that may be the end of a path. `naming::resolve` looks it up.
    pub short_project: Option<String>,
    /// Picks among the results, by a server's reported name. Totals behind shares stay whole.
    pub server: Option<String>,
    pub client: Option<ClientId>,
    /// A machine's name or id.
    pub machine: Option<String>,
    /// A model's name, or else a part of several models' names.
    pub model: Option<String>,
    /// One session, by its row number.
    pub session: Option<i64>,
    /// Only what this database's own syncs saw, and this machine's config.
    pub local_only: bool,
    /// Leaves out the calls of built-in tools, and the attachments that name no server.
    pub only_mcp: bool,
}

/// What narrows an answer, besides its window and its server.
#[derive(Clone, Default, Serialize)]
pub struct Narrowing {
    pub project: Option<String>,
    pub client: Option<ClientId>,
    pub machine: Option<String>,
    pub model: Option<String>,
}

/// The ids of the models that `:model` picks.
pub(super) const PICKED_MODELS: &str = "SELECT id FROM models WHERE iif(
    EXISTS (SELECT 1 FROM models WHERE :model IN (name, priced_as)),
    :model IN (name, priced_as), instr(lower(name), lower(:model)))";

impl Filter {
    /// Sets the project from a path, or a short name, that a person gave.
    pub fn with_project(self, typed: Option<&Path>, settings: &Settings) -> Result<Self> {
        let is_short = |typed: &&Path| {
            let mut parts = typed.components();
            parts.all(|part| matches!(part, Component::Normal(name) if name != "~"))
        };
        Ok(Self {
            project: typed.map(|path| settings.project_named(path)).transpose()?,
            short_project: typed
                .filter(is_short)
                .map(|name| name.to_string_lossy().into_owned()),
            ..self
        })
    }

    pub fn narrowing(&self) -> Narrowing {
        Narrowing {
            project: self.project.clone(),
            client: self.client.clone(),
            machine: self.machine.clone(),
            model: self.model.clone(),
        }
    }

    /// SQL for the filters that are set, as conditions on a view `t`, each after an `AND`.
    pub(super) fn conditions(&self) -> String {
        let in_project = crate::db::is_within("t.project", ":project");
        let on_session = [
            (self.project.is_some(), &*in_project),
            (self.client.is_some(), "t.client = :client"),
            (
                self.machine.is_some(),
                "t.machine IN (SELECT id FROM machines WHERE :machine IN (id, name))",
            ),
            (self.local_only, "t.is_local"),
        ];
        let mut sql = " AND t.last_at >= :since AND t.first_at < :until".to_owned();
        sql.extend(self.session.map(|_| " AND t.session = :session"));
        for (_, condition) in on_session.into_iter().filter(|(is_set, _)| *is_set) {
            // `IS TRUE` keeps the join outer, so that SQLite starts from the window's threads.
            sql.extend([" AND (", condition, ") IS TRUE"]);
        }
        sql
    }

    /// The same part of history, for every server.
    pub fn whole(&self) -> Self {
        Self {
            server: None,
            ..self.clone()
        }
    }

    /// The same part of history, without the calls of built-in tools.
    pub fn mcp_only(&self) -> Self {
        Self {
            only_mcp: true,
            ..self.clone()
        }
    }

    pub fn picks(&self, server: Option<&str>) -> bool {
        self.server.is_none() || self.server.as_deref() == server
    }
}

#[derive(
    Clone, Copy, Debug, Deserialize, clap::ValueEnum, schemars::JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Period {
    Today,
    Week,
    Month,
    All,
}

impl Period {
    pub fn window(self, now: Time) -> Window {
        match self {
            Self::Today => Window {
                since: Some(now.local_day().start()),
                until: None,
            },
            Self::Week => Window::last_days(7, now),
            Self::Month => Window::last_days(30, now),
            Self::All => Window::default(),
        }
    }
}
