//! What an outline would have saved on each read.

use crate::{
    model::Key,
    usage::{
        Filter, History,
        activity::{NameLookup, Session},
    },
};
use anyhow::Result;
use foldhash::HashMap;

/// A whole file is a large read above this.
pub const LARGE_CHARS: u64 = 5000;

/// The files of the reads that these rules may flag.
#[cfg(feature = "outlines")]
pub struct Outlines(crate::project::savings::Files);

#[cfg(feature = "outlines")]
impl Outlines {
    pub fn survey(history: &History, filter: &Filter, names: &NameLookup) -> Result<Self> {
        let may_be_flagged =
            format!("is_mcp OR action = 'shell_read' OR result_chars > {LARGE_CHARS}");
        crate::project::savings::Files::survey(history, filter, names, &may_be_flagged).map(Self)
    }

    /// The cautious end of the range that `savings` gives. Where outlines lose, nobody would switch.
    pub fn savings(&self, session: &Session) -> HashMap<Key, u64> {
        let reads = self.0.replay(session).into_iter();
        reads
            .filter_map(|read| {
                let saving = read.step.tokens().saturating_sub(read.alternative?.most);
                Some((read.step.key, saving))
            })
            .collect()
    }
}

#[cfg(not(feature = "outlines"))]
pub struct Outlines;

#[cfg(not(feature = "outlines"))]
impl Outlines {
    pub fn survey(_: &History, _: &Filter, _: &NameLookup) -> Result<Self> {
        Ok(Self)
    }

    pub fn savings(&self, _: &Session) -> HashMap<Key, u64> {
        HashMap::default()
    }
}
