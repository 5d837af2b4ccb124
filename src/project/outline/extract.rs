//! From a syntax tree's tags to an outline.

use std::cmp::Reverse;
use std::collections::HashSet;

use tree_sitter::{Node, Parser, QueryCursor, StreamingIterator};

use super::{Outline, Reference, ReferenceKind, Source, Symbol, SymbolKind};

const MAX_SIGNATURE_CHARS: usize = 400;
/// How the comments, attributes and decorators above a definition start their lines.
const PREAMBLE_STARTS: [&str; 5] = ["//", "/*", "*", "#", "@"];

struct Definition<'tree> {
    node: Node<'tree>,
    name: Node<'tree>,
    kind: SymbolKind,
}

impl Outline {
    /// Parsing recovers from syntax errors, so a broken file gives the symbols that survive.
    pub fn of(source: &Source) -> Self {
        let mut parser = Parser::new();
        parser
            .set_language(&source.language.grammar())
            .expect("the bundled grammars fit the bundled parser");
        let tree = parser.parse(&source.text, None).expect("a language is set");
        let query = source.language.query();

        let mut outline = Self::default();
        let mut definitions = Vec::new();
        let mut cursor = QueryCursor::new();
        let mut matches = cursor.matches(query, tree.root_node(), source.text.as_bytes());
        while let Some(found) = matches.next() {
            let captures = found
                .captures()
                .iter()
                .map(|capture| (query.capture_names()[capture.index as usize], capture.node));
            let name = captures
                .clone()
                .find(|(tag, _)| *tag == "name")
                .map(|(_, node)| node);
            for (tag, node) in captures {
                match (tag.split_once('.'), name) {
                    (Some(("definition", kind)), Some(name)) => {
                        definitions.push(Definition {
                            node,
                            name,
                            kind: symbol_kind(kind),
                        });
                    }
                    (Some(("reference", kind)), Some(name)) => {
                        outline.references.push(Reference {
                            bytes: name.byte_range(),
                            kind: reference_kind(kind),
                        });
                    }
                    _ if tag == "import" => outline.imports.push(node.byte_range()),
                    _ => {}
                }
            }
        }

        definitions.retain(|found| {
            !found.name.byte_range().is_empty()
                && !outline.imports.contains(&found.node.byte_range())
        });
        let names: HashSet<usize> = definitions
            .iter()
            .filter(|found| found.kind != SymbolKind::Group)
            .map(|found| found.name.start_byte())
            .collect();
        outline
            .references
            .retain(|found| !found.bytes.is_empty() && !names.contains(&found.bytes.start));
        outline
            .references
            .sort_by_key(|found| (found.bytes.start, found.kind));
        outline.references.dedup_by_key(|found| found.bytes.start);
        outline.symbols = nest(definitions, source);
        outline
    }
}

fn symbol_kind(tag: &str) -> SymbolKind {
    match tag {
        "class" | "interface" | "type" => SymbolKind::Type,
        "module" | "implementation" => SymbolKind::Group,
        "constant" => SymbolKind::Constant,
        "test" => SymbolKind::Test,
        _ => SymbolKind::Function,
    }
}

fn reference_kind(tag: &str) -> ReferenceKind {
    match tag {
        "implementation" => ReferenceKind::Implementation,
        "call" | "class" => ReferenceKind::Call,
        _ => ReferenceKind::Mention,
    }
}

/// Orders the definitions and gives each its depth.
fn nest(mut definitions: Vec<Definition>, source: &Source) -> Vec<Symbol> {
    definitions.sort_by_key(|found| {
        (
            found.node.start_byte(),
            Reverse(found.node.end_byte()),
            found.kind,
        )
    });
    definitions.dedup_by_key(|found| found.node.byte_range());
    let mut symbols = Vec::new();
    let mut enclosing: Vec<&Definition> = Vec::new();
    for found in &definitions {
        enclosing.retain(|outer| outer.node.end_byte() > found.node.start_byte());
        if enclosing
            .last()
            .is_some_and(|outer| matches!(outer.kind, SymbolKind::Function | SymbolKind::Test))
        {
            continue;
        }
        let bytes = found.node.byte_range();
        symbols.push(Symbol {
            name: source.text[found.name.byte_range()].to_owned(),
            kind: found.kind,
            signature: signature(found.node, source),
            lines: preamble_start(source, source.line_at(bytes.start))
                ..=source.line_at(bytes.end - 1),
            bytes,
            depth: enclosing.len(),
        });
        enclosing.push(found);
    }
    symbols
}

fn signature(node: Node, source: &Source) -> String {
    // In `name = () => body`, the body belongs to the value.
    let holders = [
        Some(node),
        node.child_by_field_name("value"),
        node.child_by_field_name("right"),
    ];
    let header = match holders
        .into_iter()
        .flatten()
        .find_map(|holder| holder.child_by_field_name("body"))
    {
        Some(body) => &source.text[node.start_byte()..body.start_byte()],
        None => source.text[node.byte_range()]
            .lines()
            .next()
            .unwrap_or_default(),
    };
    let words = header
        .split_whitespace()
        .flat_map(|word| [" ", word])
        .skip(1);
    words
        .flat_map(str::chars)
        .take(MAX_SIGNATURE_CHARS)
        .collect()
}

fn preamble_start(source: &Source, line: usize) -> usize {
    let is_preamble = |above: &usize| {
        let text = source.line(*above).trim_start();
        PREAMBLE_STARTS.iter().any(|start| text.starts_with(start))
    };
    (1..line)
        .rev()
        .take_while(is_preamble)
        .last()
        .unwrap_or(line)
}
