//! What every front end does before an analysis: sync, open the database, gather warnings.

use crate::{
    db::{self, Progress, Writable},
    settings::Settings,
    sync,
    usage::{Filter, History, health},
};
use anyhow::Result;

pub struct Index {
    pub history: History,
    /// What the reader of any answer should know about the data behind it.
    pub warnings: Vec<String>,
}

impl Index {
    /// Syncs first if given `progress` to report to.
    pub fn open(settings: &Settings, sync_first: Option<Progress>) -> Result<Self> {
        let mut warnings = match sync_first {
            Some(progress) => sync_if_possible(settings, progress)?,
            None => Vec::new(),
        };
        let history = History::open(&settings.db)?;
        warnings.extend(health::warnings(&history, settings)?);
        Ok(Self { history, warnings })
    }

    /// Adds the warnings about a question with this filter.
    pub fn asked_with(mut self, filter: &Filter) -> Result<Self> {
        let unknown = health::unknown_names(&self.history, filter)?;
        self.warnings.extend(unknown);
        Ok(self)
    }
}

/// A database that cannot be written can still answer from what it holds.
fn sync_if_possible(settings: &Settings, progress: Progress) -> Result<Vec<String>> {
    match Writable::open(&settings.db)
        .and_then(|mut db| sync::sync(&mut db, settings, false, progress))
    {
        Err(error) if db::is_unwritable(&error) && settings.db.is_file() => Ok(vec![format!(
            "cannot write {} ({}), so this shows what earlier syncs stored",
            settings.db.display(),
            error.root_cause()
        )]),
        synced => Ok(synced?.warnings),
    }
}
