//! `go.mod`.

use super::{Declared, SyntaxError};

const DIRECTIVES: [&str; 10] = [
    "module",
    "go",
    "godebug",
    "tool",
    "toolchain",
    "require",
    "exclude",
    "replace",
    "retract",
    "ignore",
];

pub fn parse(text: &str) -> Result<Declared, SyntaxError> {
    let mut declared = Declared::default();
    let mut open_block: Option<(&str, usize)> = None;
    for (content, line) in text.lines().zip(1..) {
        let (code, comment) = content.split_once("//").unwrap_or((content, ""));
        let code = code.trim();
        let (directive, arguments) = match open_block {
            _ if code.is_empty() => continue,
            Some(_) if code == ")" => {
                open_block = None;
                continue;
            }
            Some((directive, _)) => (directive, code),
            None => code.split_at(code.find([' ', '\t', '(']).unwrap_or(code.len())),
        };
        let words: Vec<&str> = arguments
            .split_whitespace()
            .map(|word| word.trim_matches('"'))
            .collect();
        match (directive, words.as_slice()) {
            _ if !DIRECTIVES.contains(&directive) => {
                return Err(SyntaxError {
                    line,
                    reason: "not a go.mod directive",
                });
            }
            (_, ["("]) => open_block = Some((directive, line)),
            (_, ["()"] | ["(", ")"]) => {}
            ("module", [name]) => declared.name = Some((*name).to_owned()),
            ("require", [_, _]) if comment.trim_start().starts_with("indirect") => {}
            ("require", [name, version]) if version.starts_with('v') => {
                declared.depend_on(name, false)
            }
            ("require", _) => {
                return Err(SyntaxError {
                    line,
                    reason: "expected a module and its version",
                });
            }
            _ => {}
        }
    }
    match open_block {
        Some((_, line)) => Err(SyntaxError {
            line,
            reason: "this block is never closed",
        }),
        None => Ok(declared),
    }
}

/// `github.com/jackc/pgx/v5` is a release of `github.com/jackc/pgx`.
pub fn without_major_version(module: &str) -> &str {
    match module.rsplit_once("/v") {
        Some((base, major)) if major.parse::<u32>().is_ok() => base,
        _ => module,
    }
}
