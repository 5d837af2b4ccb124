//! One session's figures, with the waste found in it.

use crate::{
    advice::waste::{self, Finding},
    project::catalog::Catalog,
    time::Window,
    usage::{
        Filter, History, ServerName,
        session::{self, SessionStats},
    },
};
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
pub struct SessionAnswer {
    /// In which it was looked for. Its figures are those of its whole length.
    #[serde(skip)]
    pub window: Window,
    /// If set, the figures of calls are this server's. The bill stays whole.
    pub server: Option<ServerName>,
    /// `None` if the filter picks no session.
    pub session: Option<Session>,
}

#[derive(Serialize)]
pub struct Session {
    #[serde(flatten)]
    pub stats: SessionStats,
    pub findings: Vec<Finding>,
}

/// The session whose id starts with `id`, or else the filter's newest.
pub fn session(
    history: &History,
    filter: &Filter,
    catalog: &Catalog,
    id: Option<&str>,
) -> Result<SessionAnswer> {
    let load = |filter: Filter| -> Result<_> {
        let stats = session::stats(history, &filter)?;
        Ok(Session {
            findings: waste::find(history, &filter, catalog, stats.pricing.cost)?.findings,
            stats,
        })
    };
    Ok(SessionAnswer {
        window: filter.window,
        server: history.picked_server(filter)?,
        session: session::pick(history, filter, id)?.map(load).transpose()?,
    })
}
