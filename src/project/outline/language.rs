//! The languages that have outlines: a grammar and a tags query each.

use std::path::Path;
use std::sync::OnceLock;

use tree_sitter::Query;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Go,
    JavaScript,
    Python,
    Rust,
    Tsx,
    TypeScript,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()? {
            "go" => Self::Go,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "py" | "pyi" => Self::Python,
            "rs" => Self::Rust,
            "tsx" => Self::Tsx,
            "ts" | "mts" | "cts" => Self::TypeScript,
            _ => return None,
        })
    }

    pub(super) fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        }
        .into()
    }

    /// Compiled on first use, which takes longer than parsing most files.
    pub(super) fn query(self) -> &'static Query {
        static QUERIES: [OnceLock<Query>; 6] = [const { OnceLock::new() }; 6];
        QUERIES[self as usize].get_or_init(|| {
            // Matching the comments before each definition is slow, and they are not used.
            let source = self
                .query_parts()
                .join("\n")
                .replace("(comment)* @doc\n  .", "");
            let lines: Vec<&str> = source
                .lines()
                .filter(|line| !line.contains("@doc"))
                .collect();
            Query::new(&self.grammar(), &lines.join("\n"))
                .expect("the bundled queries fit the bundled grammars")
        })
    }

    fn query_parts(self) -> &'static [&'static str] {
        const ECMASCRIPT: &str = include_str!("queries/ecmascript.scm");
        match self {
            Self::Go => &[tree_sitter_go::TAGS_QUERY, include_str!("queries/go.scm")],
            Self::JavaScript => &[
                tree_sitter_javascript::TAGS_QUERY,
                ECMASCRIPT,
                include_str!("queries/javascript.scm"),
            ],
            Self::Python => &[
                tree_sitter_python::TAGS_QUERY,
                include_str!("queries/python.scm"),
            ],
            Self::Rust => &[
                tree_sitter_rust::TAGS_QUERY,
                include_str!("queries/rust.scm"),
            ],
            Self::Tsx | Self::TypeScript => &[
                tree_sitter_javascript::TAGS_QUERY,
                tree_sitter_typescript::TAGS_QUERY,
                ECMASCRIPT,
                include_str!("queries/typescript.scm"),
            ],
        }
    }
}
