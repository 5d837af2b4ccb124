//! Definitions, references and imports of a source file, by name, through tree-sitter.

mod extract;
mod language;
mod source;
#[cfg(test)]
mod tests;

use std::ops::{Range, RangeInclusive};

pub use language::Language;
pub use source::Source;

#[derive(Debug, Default)]
pub struct Outline {
    /// In file order, so a symbol comes before those inside it. A function's locals are left out.
    pub symbols: Vec<Symbol>,
    /// Every identifier other than the names of `symbols`, in file order.
    pub references: Vec<Reference>,
    /// The bytes of each import.
    pub imports: Vec<Range<usize>>,
}

#[derive(Debug)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    /// The definition up to its body, on one line.
    pub signature: String,
    pub bytes: Range<usize>,
    /// Includes the comments, attributes and decorators above it.
    pub lines: RangeInclusive<usize>,
    /// How many symbols enclose it.
    pub depth: usize,
}

/// Of two readings of one definition, the earlier kind wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolKind {
    Function,
    Type,
    /// A module, a namespace or an `impl` block.
    Group,
    Constant,
    /// A JavaScript `it` or `test` call.
    Test,
}

#[derive(Debug)]
pub struct Reference {
    /// The bytes of the name.
    pub bytes: Range<usize>,
    pub kind: ReferenceKind,
}

/// Of two readings of one identifier, the earlier kind wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReferenceKind {
    /// Extends, implements or embeds the named type.
    Implementation,
    Call,
    Mention,
}

impl Outline {
    /// A line per symbol, indented by depth.
    pub fn render(&self) -> String {
        self.symbols
            .iter()
            .map(|symbol| " ".repeat(symbol.depth) + &symbol.outline_line())
            .collect()
    }

    /// The innermost symbol that covers a line.
    pub fn symbol_at(&self, line: usize) -> Option<&Symbol> {
        let started = self
            .symbols
            .partition_point(|symbol| *symbol.lines.start() <= line);
        self.symbols[..started]
            .iter()
            .rfind(|symbol| symbol.lines.contains(&line))
    }
}

impl Symbol {
    /// Its line range and signature.
    pub fn outline_line(&self) -> String {
        format!(
            "{}-{} {}\n",
            self.lines.start(),
            self.lines.end(),
            self.signature
        )
    }
}
