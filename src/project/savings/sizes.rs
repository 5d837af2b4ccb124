//! What a file's outline and symbols would cost, kept without its text.

use crate::{
    model::size,
    project::outline::{Outline, Source},
    usage::{activity::Step, stats::percentile},
};
use std::collections::BTreeSet;

/// A first and a last line.
type Span = (usize, usize);

pub struct Sizes {
    tokens_per_char: f64,
    outline_chars: u64,
    /// For each count of lines from the top, their length with line numbers.
    chars_up_to: Vec<u32>,
    /// In file order, so a symbol comes before those inside it.
    symbols: Vec<Span>,
    /// Those with none inside, smallest first: nobody asks for a whole class to see one method.
    leaves: Vec<Span>,
}

/// The tokens that would have been spent instead.
#[derive(Clone, Copy)]
pub struct Alternative {
    /// With the edited symbols, or else the median one.
    pub least: u64,
    /// With the edited symbols and the largest other one.
    pub most: u64,
}

impl Sizes {
    /// `None` for a file without definitions.
    pub fn of(source: &Source, tokens_per_char: f64) -> Option<Self> {
        let outline = Outline::of(source);
        let symbols = &outline.symbols;
        let mut chars_up_to = vec![0];
        for line in 1..=source.line_count() {
            let chars = size::chars(&source.numbered(line..=line)) as u32;
            chars_up_to.push(chars_up_to[line - 1] + chars);
        }
        chars_up_to.shrink_to_fit();
        let span = |at: usize| symbols[at].lines.clone().into_inner();
        let is_leaf = |&at: &usize| {
            let next = symbols.get(at + 1);
            next.is_none_or(|next| next.depth <= symbols[at].depth)
        };
        let mut sizes = Self {
            tokens_per_char,
            outline_chars: size::chars(&outline.render()),
            chars_up_to,
            symbols: (0..symbols.len()).map(span).collect(),
            leaves: Vec::new(),
        };
        let mut leaves: Vec<_> = (0..symbols.len()).filter(is_leaf).map(span).collect();
        leaves.sort_by_key(|&leaf| sizes.span_tokens(leaf));
        sizes.leaves = leaves;
        (!symbols.is_empty()).then_some(sizes)
    }

    /// Each text is asked for in a call whose input is as large as the read's.
    pub fn instead_of(
        &self,
        read: &Step,
        edited_lines: &[u64],
        needs_outline: bool,
    ) -> Alternative {
        let ask = |span: &Span| read.input_tokens + self.span_tokens(*span);
        let edited: BTreeSet<Span> = (edited_lines.iter())
            .map(|&line| self.span_at(line as usize))
            .collect();
        let was_shown = |&(first, last): &Span| {
            read.lines()
                .is_none_or(|lines| (first as u64) < lines.end && last as u64 >= lines.start)
        };
        let others: Vec<u64> = (self.leaves.iter())
            .filter(|leaf| was_shown(leaf) && !edited.contains(leaf))
            .map(ask)
            .collect();
        let mut certain: u64 = edited.iter().map(ask).sum();
        if needs_outline {
            certain += read.input_tokens + self.tokens(self.outline_chars);
        }
        // A read of lines outside every symbol would have been made all the same.
        let unavoidable = if edited.is_empty() { read.tokens() } else { 0 };
        let typical = percentile(&others, 50).filter(|_| edited.is_empty());
        Alternative {
            least: certain + typical.unwrap_or(unavoidable),
            most: certain + others.last().copied().unwrap_or(unavoidable),
        }
    }

    /// The innermost symbol that covers a line, or else the line itself.
    fn span_at(&self, line: usize) -> Span {
        let mut symbols = self.symbols.iter().copied();
        let symbol = symbols.rfind(|&(first, last)| (first..=last).contains(&line));
        symbol.unwrap_or((line, line))
    }

    fn span_tokens(&self, (first, last): Span) -> u64 {
        // The file may have been longer when it was edited.
        let up_to = |line: usize| self.chars_up_to[line.min(self.chars_up_to.len() - 1)];
        self.tokens((up_to(last) - up_to(first.saturating_sub(1))).into())
    }

    fn tokens(&self, chars: u64) -> u64 {
        (chars as f64 * self.tokens_per_char).ceil() as u64
    }
}
