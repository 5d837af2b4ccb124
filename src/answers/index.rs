//! What every front end does before an analysis: sync, open the database, gather warnings.

use crate::{
    clients,
    db::{self, Busy, Progress, Writable},
    settings::Settings,
    sync,
    usage::{Filter, History, health, naming},
};
use anyhow::Result;
use std::time::Duration;

pub struct Index {
    pub history: History,
    /// What the reader of any answer should know about the data behind it.
    pub warnings: Vec<String>,
}

impl Index {
    /// Syncs first if given `progress` to report to.
    pub fn open(settings: &Settings, sync_first: Option<Progress>) -> Result<Self> {
        let (history, mut warnings) = match sync_first {
            Some(progress) => sync_if_possible(settings, progress)?,
            None => (History::open(settings)?, Vec::new()),
        };
        warnings.extend(health::warnings(&history, settings)?);
        Ok(Self { history, warnings })
    }

    /// Puts whole names in place of the filter's short ones, and warns of those that fit nothing.
    pub fn asked_with(mut self, filter: &mut Filter) -> Result<Self> {
        if let Some(client) = filter
            .client
            .as_ref()
            .filter(|client| clients::find(client).is_none())
        {
            let is_stored = self
                .history
                .conn()
                .prepare("SELECT 1 FROM session_rows WHERE client = ?1")?
                .exists([client])?;
            let known = clients::ALL.map(|client| &*client.info().id.0).join(", ");
            anyhow::ensure!(
                is_stored,
                "there is no client `{client}`; name one of: {known}"
            );
        }
        let unknown = naming::resolve(&self.history, filter)?;
        self.warnings.extend(unknown);
        Ok(self)
    }
}

/// Long enough for another's sync of what is new, and short enough for a person.
const PATIENCE: Duration = Duration::from_secs(2);

/// A database that cannot be written, or that another sync holds, can still answer from what it has.
fn sync_if_possible(settings: &Settings, progress: Progress) -> Result<(History, Vec<String>)> {
    let opened = Writable::open(&settings.db, &settings.config, PATIENCE, progress);
    let synced = opened.and_then(|mut db| {
        let synced = sync::sync(&mut db, settings, Default::default(), progress)?;
        Ok((History::after_sync(db, settings)?, synced.warnings))
    });
    let cause = match synced {
        Err(error) if Busy::caused(&error) => "another sync is still running".to_owned(),
        Err(error) if db::is_unwritable(&error) && settings.db.is_file() => format!(
            "cannot write {} ({})",
            settings.db.display(),
            error.root_cause()
        ),
        synced => return synced,
    };
    let warning = format!("{cause}, so this shows what earlier syncs stored");
    Ok((History::open(settings)?, vec![warning]))
}
