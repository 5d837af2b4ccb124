//! `Gemfile`. It is a Ruby program: only `gem` calls with a literal name can be read.

use super::{Declared, SyntaxError};

const BLOCK_KEYWORDS: [&str; 7] = ["if", "unless", "case", "begin", "def", "while", "class"];

pub fn parse(text: &str) -> Result<Declared, SyntaxError> {
    let mut declared = Declared::default();
    // For each open block, whether it is a development group.
    let mut blocks: Vec<bool> = Vec::new();
    for (content, line) in text.lines().zip(1..) {
        let code = without_comment(content).trim();
        let (keyword, rest) =
            code.split_at(code.find([' ', '\t', '(', '"', '\'']).unwrap_or(code.len()));
        let arguments = rest.trim_start_matches([' ', '\t', '(']);
        if keyword == "gem" && arguments.starts_with(['"', '\'']) {
            let (quote, quoted) = arguments.split_at(1);
            let (name, options) = quoted.split_once(quote).ok_or(SyntaxError {
                line,
                reason: "the gem's name has no closing quote",
            })?;
            let local = options.contains("path:") || options.contains(":path");
            if !local && !name.contains("#{") {
                let own_group = options.split_once("group").map_or("", |(_, groups)| groups);
                declared.depend_on(
                    name,
                    blocks.contains(&true) || only_for_development(own_group),
                );
            }
        } else if keyword == "end" {
            blocks.pop();
        } else if BLOCK_KEYWORDS.contains(&keyword)
            || code.ends_with(" do")
            || code.contains(" do |")
        {
            blocks.push(keyword == "group" && only_for_development(arguments));
        }
    }
    Ok(declared)
}

fn without_comment(line: &str) -> &str {
    let comment = line
        .match_indices('#')
        .find(|(at, _)| !line[*at..].starts_with("#{"));
    comment.map_or(line, |(at, _)| &line[..at])
}

fn only_for_development(groups: &str) -> bool {
    (groups.contains("development") || groups.contains("test")) && !groups.contains("production")
}
