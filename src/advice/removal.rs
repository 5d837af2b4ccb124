//! What advice takes out of the startup block. Where two pieces take the same part, it goes once.

use crate::{
    clients::Subject,
    model::{ItemKind, Money},
    usage::blocks::{Block, Blocks, Part, Size, Sizer},
};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Removal {
    /// Each with the share of it that goes.
    pub parts: Vec<(Subject, String, f64)>,
    /// What goes of a main thread's block that the client does not log in parts.
    pub unlogged_tokens: u64,
}

/// All that a part belongs to: a tool is its server's too.
pub fn subjects(part: Part<'_>) -> impl Iterator<Item = (Subject, &str)> {
    let own = match part.kind {
        ItemKind::ToolDefinition | ItemKind::DeferredTool | ItemKind::LoadedTool => {
            Some(Subject::Tool)
        }
        ItemKind::Skill => Some(Subject::Skill),
        ItemKind::Agent => Some(Subject::Agent),
        ItemKind::InstructionFile => Some(Subject::File),
        _ => None,
    };
    part.server
        .map(|server| (Subject::Server, server))
        .into_iter()
        .chain(own.map(|own| (own, part.name)))
}

impl Removal {
    pub fn of(subject: Subject, name: &str) -> Self {
        Self {
            parts: vec![(subject, name.to_owned(), 1.0)],
            unlogged_tokens: 0,
        }
    }

    /// What all of `removals` together take out of a block, given what that whole block cost.
    pub fn sizer<'a>(
        removals: &[&'a Self],
        blocks: &'a Blocks,
    ) -> impl FnMut(&Block, Option<Money>) -> Size + use<'a> {
        let mut shares: HashMap<(Subject, &str), f64> = HashMap::default();
        for (subject, name, share) in removals.iter().flat_map(|removal| &removal.parts) {
            let largest = shares.entry((*subject, name)).or_default();
            *largest = largest.max(*share);
        }
        let unlogged: u64 = removals.iter().map(|removal| removal.unlogged_tokens).sum();
        let mut logged = Sizer::new(blocks, move |part| {
            Some((
                (),
                subjects(part)
                    .filter_map(|key| shares.get(&key).copied())
                    .reduce(f64::max)?,
            ))
        });
        move |block, block_cost| {
            let ((), size) = logged.sizes(block).next().unwrap_or_default();
            let Some(whole) = block.tokens.filter(|_| block.is_main && unlogged > 0) else {
                return size;
            };
            let cost = block_cost.map(|cost| cost.portion(unlogged.min(whole), whole));
            Size::new(
                size.first_tokens() + unlogged.min(whole) as f64,
                crate::cost::add_known(size.cost, cost),
            )
        }
    }
}
