//! Brings the database up to date: finds what changed, parses it in parallel, and writes it.

mod bookkeeping;
mod discover;
mod read;
mod run;
mod shared_writer;
#[cfg(test)]
mod tests;

pub use run::{Options, Synced};

use crate::{
    clients,
    db::{self, Progress, Writable},
    settings::Settings,
};
use anyhow::Result;
use discover::Owner;
use run::Run;
use std::path::PathBuf;

/// Reads what is new. History that the transcripts no longer hold stays in the database.
pub fn sync(
    db: &mut Writable,
    settings: &Settings,
    options: Options,
    progress: Progress,
) -> Result<Synced> {
    let (prepared, walk) = rayon::join(
        || {
            let projects = db::local_projects(&db.conn)?;
            let (run, config) = rayon::join(
                || Run::begin(db, settings, options, progress),
                || clients::read_config(&settings.env, &projects),
            );
            anyhow::Ok((run?, config, projects))
        },
        || discover::walk(roots(settings)),
    );
    let (mut run, mut config, projects) = prepared?;
    run.read(walk)?;
    // The transcripts just read may have named new projects, with config and stores of their own.
    if run.has_read() {
        let now = db::local_projects(run.conn())?;
        if now != projects {
            config = clients::read_config(&settings.env, &now);
        }
    }
    if settings.only_roots.is_empty() && !config.project_roots.is_empty() {
        let roots = config
            .project_roots
            .drain(..)
            .map(|(client, root)| (clients::find(&client), root));
        run.read(discover::walk(roots.collect()))?;
    }
    run.finish(config, settings)
}

/// The folders that a sync looks in, but for those inside projects.
pub fn roots(settings: &Settings) -> Vec<(Owner, PathBuf)> {
    let named = |roots: &[PathBuf]| Vec::from_iter(roots.iter().map(|root| (None, root.clone())));
    if !settings.only_roots.is_empty() {
        return named(&settings.only_roots);
    }
    let of_clients = clients::ALL.into_iter().flat_map(|client| {
        client
            .roots(&settings.env)
            .into_iter()
            .map(move |root| (Some(client), root))
    });
    of_clients.chain(named(&settings.config.roots)).collect()
}
