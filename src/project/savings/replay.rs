//! Replays each read against the file as it is now: an outline, then the symbols needed.

use super::sizes::{Alternative, Sizes};
use crate::{
    files,
    project::{ignored::ignored, outline::Source},
    time::Time,
    usage::{
        Filter, History,
        activity::{NameLookup, Session, Step, by_thread},
    },
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;
use std::path::Path;

const NARROW_CHARS: u64 = 5000;

/// Files that were read in the window, by the numbers of their names.
pub struct Files(pub HashMap<i64, File>);

#[derive(Default)]
pub struct File {
    pub status: Status,
    /// Whether it was modified after one of its reads; unknown for a missing file.
    pub changed_since: Option<bool>,
    sizes: Option<Sizes>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Outlined,
    /// Not on this machine, or not readable.
    #[default]
    Missing,
    /// In another language, minified, huge, or without definitions.
    Unsupported,
    /// Ignored by its repository, so no index would hold it.
    Ignored,
}

/// All the window's reads of one file.
#[derive(Default)]
struct Reading {
    is_wanted: bool,
    tokens: u64,
    chars: u64,
    first: Option<Time>,
}

pub struct Read<'a> {
    pub step: &'a Step,
    pub file: i64,
    /// The lines that the thread went on to edit, before it read the file again.
    edited_lines: Vec<u64>,
    pub alternative: Option<Alternative>,
}

impl Files {
    /// Outlines each file that has a read for which `wanted`, a condition in SQL, holds.
    pub fn survey(
        history: &History,
        filter: &Filter,
        names: &NameLookup,
        wanted: &str,
    ) -> Result<Self> {
        let sql = format!(
            "SELECT target, ({wanted}) IS 1, ifnull(result_tokens, 0), ifnull(result_chars, 0), at
             FROM thread_facts t CROSS JOIN call_rows USING (thread)
             WHERE action IN ('read', 'shell_read') AND outcome = 'ok' AND target IS NOT NULL
                 AND at >= :since AND at < :until /* filter */"
        );
        let mut readings: HashMap<i64, Reading> = HashMap::default();
        history.select(filter, &sql, |row| {
            let (file, is_wanted, tokens, chars, at): (_, bool, u64, u64, Time) = row.try_into()?;
            let reading = readings.entry(file).or_default();
            reading.is_wanted |= is_wanted;
            reading.tokens += tokens;
            reading.chars += chars;
            reading.first = Some(reading.first.map_or(at, |first| first.min(at)));
            Ok(())
        })?;

        let (mut files, mut existing) = (HashMap::default(), Vec::new());
        for (&id, reading) in readings.iter().filter(|(_, reading)| reading.is_wanted) {
            let Some(path) = names.labels.get(&id).map(Path::new) else {
                continue;
            };
            match files::modified(path).map(Time::from) {
                Some(modified) => existing.push((id, path, reading, modified)),
                None => _ = files.insert(id, File::default()),
            }
        }
        let ignored = ignored(existing.iter().map(|&(_, path, ..)| path));
        let outlined = existing.par_iter().map(|&(id, path, reading, modified)| {
            let (status, sizes) = match Source::read(path) {
                Err(_) => (Status::Missing, None),
                Ok(None) => (Status::Unsupported, None),
                Ok(Some(_)) if ignored.contains(path) => (Status::Ignored, None),
                // Both sides must be counted alike, so texts get the rate that the reads had.
                Ok(Some(source)) => {
                    match Sizes::of(&source, reading.tokens as f64 / reading.chars.max(1) as f64) {
                        None => (Status::Unsupported, None),
                        sizes => (Status::Outlined, sizes),
                    }
                }
            };
            let changed_since = reading.first.map(|first| first < modified);
            (
                id,
                File {
                    status,
                    changed_since,
                    sizes,
                },
            )
        });
        files.extend(outlined.collect::<Vec<_>>());
        Ok(Self(files))
    }

    /// The session's reads of these files.
    pub fn replay<'a>(&self, session: &'a Session) -> Vec<Read<'a>> {
        let mut reads: Vec<Read> = Vec::new();
        for thread in by_thread(&session.steps) {
            let mut latest_read: HashMap<i64, usize> = HashMap::default();
            for step in thread {
                if let Some(file) = step.file_read().filter(|file| self.0.contains_key(file)) {
                    latest_read.insert(file, reads.len());
                    reads.push(Read {
                        step,
                        file,
                        edited_lines: Vec::new(),
                        alternative: None,
                    });
                } else if let Some(&at) = step.file_edited().and_then(|file| latest_read.get(&file))
                {
                    reads[at].edited_lines.extend(step.edited_line);
                }
            }
        }
        let mut outlined = HashSet::default();
        for read in &mut reads {
            if let Some(sizes) = &self.0[&read.file].sizes {
                if read.step.is_ranged() && read.step.result_chars() <= NARROW_CHARS {
                    // Asking for a few lines is what an outline leads to, so it stays as it was.
                    read.alternative = Some(Alternative {
                        least: read.step.tokens(),
                        most: read.step.tokens(),
                    });
                    continue;
                }
                let call = read.step;
                let needs_outline = outlined.insert((read.file, call.thread, call.context));
                read.alternative =
                    Some(sizes.instead_of(read.step, &read.edited_lines, needs_outline));
            }
        }
        reads
    }
}
