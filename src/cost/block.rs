//! The startup block: the definitions, listings and instructions that every request sends again.

use super::Request;
use crate::model::{ItemKind, Key, Money, size};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Further attachments count as conversation, so that a request takes bounded work.
const MAX_ATTACHMENTS: usize = 256;
/// No tokenizer needs more, so a first prompt that does holds something that was not logged.
const MAX_TOKENS_PER_CHAR: f64 = 0.75;
const ESTIMATED_TOKENS_PER_CHAR: f64 = 1.0 / size::CHARS_PER_TOKEN as f64;

/// What an attachment's items come to.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ListingSize {
    chars: u64,
    is_in_front: bool,
    /// Whether it has tool definitions. A client that logs those logs all that it sends.
    has_tools: bool,
    /// Each run of a hook adds its text again. Any other repeat is only logged twice.
    is_hook: bool,
    is_compaction: bool,
}

impl ListingSize {
    pub fn of(items: impl IntoIterator<Item = (ItemKind, u64)>) -> Self {
        let mut size = Self::default();
        for (kind, chars) in items {
            size.chars += chars;
            size.is_in_front |= kind.is_in_front();
            size.has_tools |= kind == ItemKind::ToolDefinition;
            size.is_hook |= kind == ItemKind::Hook;
            size.is_compaction |= kind == ItemKind::Compaction;
        }
        size
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct AttachmentSize {
    pub position: i64,
    pub key: Key,
    pub listing: Key,
    pub size: ListingSize,
}

/// As the columns of `attachment_rows`. Unknown for one that no request held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AttachmentCost {
    pub tokens: Option<u64>,
    pub cost: Option<Money>,
}

pub(super) type Costed = (AttachmentSize, AttachmentCost);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Block {
    /// The system prompt and the tools.
    front: Option<Costed>,
    /// The part of the first prompt that the client did not log.
    residual: u64,
    /// In the order of their arrival.
    appended: Vec<Costed>,
    tokens_per_char: f64,
}

impl Block {
    pub fn tokens(&self) -> u64 {
        self.residual
            + self
                .attachments()
                .filter_map(|(_, held)| held.tokens)
                .sum::<u64>()
    }

    pub fn attachments(&self) -> impl Iterator<Item = &Costed> {
        self.front.iter().chain(&self.appended)
    }

    /// Takes in what came before `turn`, and moves what it no longer holds to `dropped`.
    /// Returns how many attachments it appended.
    pub fn update(
        &mut self,
        arrived: &[AttachmentSize],
        previous: Option<&Request>,
        turn: &Request,
        dropped: &mut Vec<Costed>,
    ) -> usize {
        let marked = arrived
            .iter()
            .rfind(|one| one.size.is_compaction)
            .map(|one| one.position);
        let compacted_at = marked.or(previous
            .filter(|_| turn.changes.compaction)
            .map(|it| it.position));
        if compacted_at.is_some() {
            dropped.append(&mut self.appended);
        }
        let had = self.appended.len();
        for &one in arrived.iter().filter(|one| one.size.chars > 0) {
            if one.size.is_in_front {
                if one.size.has_tools || !self.is_exact() {
                    dropped.extend(self.front.replace((one, AttachmentCost::default())));
                }
            } else if compacted_at.is_none_or(|position| one.position >= position)
                && self.appended.len() < MAX_ATTACHMENTS
                && (one.size.is_hook
                    || self
                        .appended
                        .iter()
                        .all(|(held, _)| held.listing != one.listing))
            {
                self.appended.push((one, AttachmentCost::default()));
            }
        }
        if previous.is_none() {
            self.calibrate(turn);
        }
        for (one, held) in self.front.iter_mut().chain(&mut self.appended) {
            held.tokens.get_or_insert_with(|| {
                (one.size.chars as f64 * self.tokens_per_char).round() as u64
            });
        }
        if previous.is_none() && turn.is_fresh {
            self.residual = turn
                .usage
                .prompt()
                .saturating_sub(self.tokens() + self.size_of(turn.user_chars));
        }
        self.appended.len() - had
    }

    fn is_exact(&self) -> bool {
        self.front.is_some_and(|(front, _)| front.size.has_tools)
    }

    /// The parts are estimates and a first prompt is measured, so they are scaled to it.
    fn calibrate(&mut self, first: &Request) {
        let chars: u64 = self.attachments().map(|(one, _)| one.size.chars).sum();
        let per_char = |tokens: u64, chars: u64| tokens as f64 / chars.max(1) as f64;
        let prompt = first.usage.prompt();
        self.tokens_per_char = match (first.is_fresh, self.is_exact()) {
            (true, true) => per_char(prompt, chars + first.user_chars).min(MAX_TOKENS_PER_CHAR),
            (false, true) => first
                .chars_per_token
                .map_or(ESTIMATED_TOKENS_PER_CHAR, f64::recip)
                .min(per_char(prompt, chars)),
            (_, false) => per_char(size::block_tokens(prompt, first.user_chars), chars)
                .min(ESTIMATED_TOKENS_PER_CHAR),
        };
    }

    fn size_of(&self, chars: u64) -> u64 {
        match self.is_exact() {
            true => (chars as f64 * self.tokens_per_char).round() as u64,
            false => size::estimate_tokens(chars),
        }
    }

    /// The tokens of the last `count` appended.
    pub fn tokens_of_latest(&self, count: usize) -> u64 {
        self.appended
            .iter()
            .rev()
            .take(count)
            .filter_map(|(_, held)| held.tokens)
            .sum()
    }

    /// Charges each attachment for its place in a request's prompt. The last `new_count` came with
    /// `new_stretch`, at its end. Returns what the whole block cost.
    pub fn charge(
        &mut self,
        request: &Request,
        new_count: usize,
        new_stretch: Range<u64>,
    ) -> Option<Money> {
        let mut start = 0;
        let mut next_stretch = |tokens: u64| {
            start += tokens;
            request.cost_of(start - tokens..start)
        };
        let mut total = Money::ZERO;
        let mut add = |held: &mut AttachmentCost, cost: Money| {
            *held.cost.get_or_insert_default() += cost;
            total += cost;
        };
        if let Some((_, held)) = &mut self.front {
            add(held, next_stretch(held.tokens.unwrap_or(0))?);
        }
        let residual = next_stretch(self.residual)?;
        let older = self.appended.len() - new_count;
        for (index, (_, held)) in self.appended.iter_mut().enumerate() {
            let tokens = held.tokens.unwrap_or(0);
            match index < older {
                true => add(held, next_stretch(tokens)?),
                false => add(
                    held,
                    Money::of_tokens(tokens, request.rate_of(new_stretch.clone())?),
                ),
            }
        }
        Some(total + residual)
    }
}
