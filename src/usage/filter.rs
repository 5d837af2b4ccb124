//! Which part of history a question is about.

use crate::{
    model::Client,
    time::{Time, Window},
};
use serde::Deserialize;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub now: Time,
    pub window: Window,
    /// This project and those below it.
    pub project: Option<String>,
    /// Picks among the results, by a server's reported name. Totals behind shares stay whole.
    pub server: Option<String>,
    pub client: Option<Client>,
    /// A machine's name or id.
    pub machine: Option<String>,
    /// One session, by its row number.
    pub session: Option<i64>,
    /// Only what this database's own syncs saw, and this machine's config.
    pub local_only: bool,
}

impl Filter {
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
