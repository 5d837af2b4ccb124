//! Tells what a shell command does. Only its class and the path of a file that it prints leave here.

use crate::model::{Action, Request, names};
use brush_parser::{Token, TokenizerOptions, uncached_tokenize_str, unquote_str};

const READERS: [&str; 4] = ["cat", "head", "tail", "sed"];
const SEARCHERS: [&str; 6] = ["grep", "egrep", "fgrep", "rg", "ack", "ag"];
/// What a search may be piped into and still only report. `xargs` and `tee`, say, act on it.
const FILTERS: [&str; 9] = [
    "head", "tail", "sort", "uniq", "wc", "cut", "tr", "awk", "cat",
];
/// Longer commands are scripts, and the tokeniser recurses into their substitutions.
const MAX_BYTES: usize = 1024;
/// What `head` and `tail` print unless told otherwise.
const DEFAULT_LINES: &str = "10";

/// Fills in the action of a call that runs `command` in `directory`.
pub fn classify(command: &str, directory: Option<&str>, request: &mut Request) {
    request.action = Some(Action::Shell);
    if command.len() > MAX_BYTES || !may_read_or_search(command) {
        return;
    }
    let Ok(tokens) = uncached_tokenize_str(command.trim(), &TokenizerOptions::default()) else {
        return;
    };
    let (directory, tokens) = match tokens.as_slice() {
        [cd, to, and, rest @ ..] if cd.to_str() == "cd" && and.to_str() == "&&" => {
            let to = literal_path(to.to_str());
            (to.map(|to| names::full_path(&to, directory)), rest)
        }
        all => (directory.map(str::to_owned), all),
    };
    let tokens = without_stderr_redirects(tokens);
    let Some((program, arguments)) = tokens.split_first() else {
        return;
    };
    let program = program_name(program.to_str());
    let is_git_grep = program == "git"
        && arguments
            .first()
            .is_some_and(|word| word.to_str() == "grep");
    if (SEARCHERS.contains(&program) || is_git_grep) && is_only_filtered(arguments) {
        request.action = Some(Action::ShellSearch);
    } else if !arguments.iter().any(|token| is_operator(token))
        && let Some(read) = file_read(program, arguments)
    {
        request.action = Some(Action::ShellRead);
        request.target = Some(names::full_path(&read.path, directory.as_deref()));
        (request.first_line, request.line_count) = (read.first_line, read.line_count);
    }
}

/// Spares most commands the tokeniser: the program is the first word, or the first after a `cd`.
fn may_read_or_search(command: &str) -> bool {
    let command = command.trim_start();
    let after_cd = command
        .strip_prefix("cd ")
        .and_then(|rest| rest.split_once("&&"));
    let command = after_cd.map_or(command, |(_, rest)| rest);
    let program = program_name(command.split_whitespace().next().unwrap_or_default());
    READERS.contains(&program)
        || SEARCHERS.contains(&program)
        || command.trim_start().starts_with("git grep ")
}

/// Whether all that follows a program is its arguments and pipes into filters.
fn is_only_filtered(tokens: &[&Token]) -> bool {
    let is_filter = |word: &&Token| {
        let program = program_name(word.to_str());
        FILTERS.contains(&program) || SEARCHERS.contains(&program)
    };
    tokens.iter().enumerate().all(|(at, token)| {
        !is_operator(token) || (token.to_str() == "|" && tokens.get(at + 1).is_some_and(is_filter))
    })
}

fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn is_operator(token: &Token) -> bool {
    matches!(token, Token::Operator(..))
}

/// `2>/dev/null` and `2>&1` do not change what a command is for.
fn without_stderr_redirects(mut tokens: &[Token]) -> Vec<&Token> {
    let mut kept = Vec::new();
    while let Some((first, rest)) = tokens.split_first() {
        tokens = match rest {
            [to, _, after @ ..] if first.to_str() == "2" && matches!(to.to_str(), ">" | ">&") => {
                after
            }
            _ => {
                kept.push(first);
                rest
            }
        };
    }
    kept
}

struct FileRead {
    path: String,
    first_line: Option<u64>,
    line_count: Option<u64>,
}

fn file_read(program: &str, arguments: &[&Token]) -> Option<FileRead> {
    let (file, options) = arguments.split_last()?;
    let options: Vec<_> = options
        .iter()
        .map(|word| unquote_str(word.to_str()))
        .collect();
    let options: Vec<_> = options.iter().map(String::as_str).collect();
    let (first_line, line_count) = match (program, options.as_slice()) {
        ("cat", [] | ["-n"]) => (None, None),
        ("head", options) => (
            Some(1),
            Some(line_option(options)?.parse::<u32>().ok()?.into()),
        ),
        ("tail", options) => match line_option(options)?.strip_prefix('+') {
            Some(first) => (Some(first.parse::<u32>().ok()?.into()), None),
            None => (
                None,
                Some(line_option(options)?.parse::<u32>().ok()?.into()),
            ),
        },
        ("sed", ["-n", script]) => {
            let range = script.strip_suffix('p')?;
            let (first, last) = range.split_once(',').unwrap_or((range, range));
            let (first, last) = (first.parse::<u32>().ok()?, last.parse::<u32>().ok()?);
            (
                Some(first.into()),
                Some(u64::from(last.checked_sub(first)?) + 1),
            )
        }
        _ => return None,
    };
    Some(FileRead {
        path: literal_path(file.to_str())?,
        first_line,
        line_count,
    })
}

/// The `20` of `-n 20`, `-n20` or `-20`.
fn line_option<'a>(options: &[&'a str]) -> Option<&'a str> {
    match *options {
        [] => Some(DEFAULT_LINES),
        ["-n", lines] => Some(lines),
        [option] => option.strip_prefix("-n").or(option.strip_prefix('-')),
        _ => None,
    }
}

/// A word that names one file whatever the environment is.
fn literal_path(word: &str) -> Option<String> {
    let is_literal = !word.starts_with('-') && !word.contains(['$', '`', '*', '?', '{']);
    is_literal.then(|| unquote_str(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classified(command: &str) -> Request {
        let mut request = Request::default();
        classify(command, Some("/app"), &mut request);
        request
    }

    #[test]
    fn a_plain_print_of_one_file_is_a_read() {
        for (command, path, first_line, line_count) in [
            ("cat 'my notes.md'", "/app/my notes.md", None, None),
            ("head -n 20 f", "/app/f", Some(1), Some(20)),
            ("tail -5 /x/f 2>/dev/null", "/x/f", None, Some(5)),
            ("tail -n +7 f", "/app/f", Some(7), None),
            (
                "cd sub && sed -n '10,19p' f",
                "/app/sub/f",
                Some(10),
                Some(10),
            ),
        ] {
            let read = classified(command);
            assert_eq!(read.action, Some(Action::ShellRead), "{command}");
            assert_eq!(read.target.as_deref(), Some(path));
            assert_eq!((read.first_line, read.line_count), (first_line, line_count));
        }
    }

    #[test]
    fn a_search_must_start_its_pipeline_and_keeps_no_pattern() {
        for command in [
            "grep -rn 'a|b > c' src | head",
            "cd x && git grep a | grep -v b",
        ] {
            let search = classified(command);
            assert_eq!(
                (search.action, search.target),
                (Some(Action::ShellSearch), None)
            );
        }
    }

    #[test]
    fn anything_else_is_just_a_command() {
        for command in [
            "cargo test | tail",
            "cargo test | grep ok",
            "cat > f <<EOF\nx\nEOF",
            "cat a b",
            "cat f | jq .",
            "cat $FILE",
            "tail -f log",
            "sed -i s/a/b/ f",
            "grep -q a f && rm f",
            "grep -rl a . | xargs sed -i s/a/b/",
            "git log --grep a",
            "cat 'unclosed",
        ] {
            let other = classified(command);
            assert_eq!(
                (other.action, other.target),
                (Some(Action::Shell), None),
                "{command}"
            );
        }
    }
}
