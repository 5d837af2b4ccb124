//! Tells what a shell command does. Only its class, the path of a file that it prints and the name
//! of an MCP server that it calls leave here.

mod tokens;

use crate::model::{Action, CallInput, paths};
use tokens::{Token, tokens};

const READERS: [&str; 4] = ["cat", "head", "tail", "sed"];
const SEARCHERS: [&str; 6] = ["grep", "egrep", "fgrep", "rg", "ack", "ag"];
/// What a search may be piped into and still only report. `xargs` and `tee`, say, act on it.
const FILTERS: [&str; 9] = [
    "head", "tail", "sort", "uniq", "wc", "cut", "tr", "awk", "cat",
];
/// Longer commands are scripts, not one read or search.
const MAX_BYTES: usize = 1024;
/// What `head` and `tail` print unless told otherwise.
const DEFAULT_LINES: &str = "10";
const MCP_CLI: &str = "mcp-cli";

/// Fills in the action of a call that runs `command` in `directory`.
pub fn classify(command: &str, directory: Option<&str>, call: &mut CallInput) {
    call.action = Some(Action::Shell);
    if let Some(server) = mcp_cli_server(command) {
        (call.action, call.target) = (Some(Action::Resource), Some(server));
        return;
    }
    if command.len() > MAX_BYTES || !may_read_or_search(command) {
        return;
    }
    let tokens: Vec<_> = tokens(command.trim()).collect();
    let (cd, tokens) = match tokens.as_slice() {
        [
            Token::Word("cd"),
            Token::Word(to),
            Token::Operator("&&"),
            rest @ ..,
        ] => (Some(*to), rest),
        all => (None, all),
    };
    let Some(pipeline) = pipeline(tokens) else {
        return;
    };
    let Some((first, filters)) = pipeline.split_first() else {
        return;
    };
    let is_filter =
        |stage: &Stage| FILTERS.contains(&stage.program) || SEARCHERS.contains(&stage.program);
    if first.is_search() && filters.iter().all(is_filter) {
        call.action = Some(Action::ShellSearch);
        call.line_count = pipeline.iter().filter_map(Stage::line_limit).min();
    } else if let (Some(read), []) = (first.file_read(), filters) {
        call.action = Some(Action::ShellRead);
        call.target = path_after_cd(&read.path, cd, directory);
        (call.first_line, call.line_count) = (read.first_line, read.line_count);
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

/// None if the path is relative to a folder that only the shell knew.
fn path_after_cd(path: &str, cd: Option<&str>, directory: Option<&str>) -> Option<String> {
    let is_absolute = matches!(path.as_bytes(), [b'/' | b'~', ..] | [_, b':', ..]);
    let entered = match cd {
        Some(to) if !is_absolute => Some(paths::resolve(&literal_path(to)?, directory)?),
        _ => None,
    };
    paths::resolve(path, entered.as_deref().or(directory))
}

/// The server of the first `mcp-cli` command that names one, also inside a `$(…)`.
fn mcp_cli_server(command: &str) -> Option<String> {
    memchr::memmem::find(command.as_bytes(), MCP_CLI.as_bytes())?;
    let substitutions = tokens(command).filter_map(|token| Some(token.word()?.split_once("$(")?.1));
    std::iter::once(command)
        .chain(substitutions)
        .find_map(|script| {
            let tokens: Vec<_> = tokens(script).collect();
            let mut commands = tokens.split(|token| token.word().is_none());
            commands.find_map(server_named_by)
        })
}

fn server_named_by(command: &[Token]) -> Option<String> {
    let is_prefix = |word: &&str| {
        word.contains('=')
            || word.starts_with(|first: char| first.is_ascii_digit())
            || matches!(
                *word,
                "do" | "then" | "else" | "if" | "{" | "env" | "time" | "timeout"
            )
    };
    let mut words = (command.iter().filter_map(Token::word))
        .skip_while(is_prefix)
        .filter(|word| !word.starts_with('-'));
    let (program, verb, subject) = (words.next()?, words.next()?, unquote(words.next()?)?);
    let server = subject.split('/').next()?;
    let is_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | ':' | ' ');
    (program_name(program) == MCP_CLI
        && matches!(verb, "call" | "info" | "read" | "tools" | "resources")
        && !server.is_empty()
        && !server.ends_with(':')
        && server.chars().all(is_name))
    .then(|| server.to_owned())
}

/// One program of a pipeline, with its arguments as they were typed.
struct Stage<'a> {
    program: &'a str,
    arguments: Vec<&'a str>,
}

struct FileRead {
    path: String,
    first_line: Option<u64>,
    line_count: Option<u64>,
}

/// None if the command does more than pipe one program into the next.
fn pipeline<'a>(tokens: &[Token<'a>]) -> Option<Vec<Stage<'a>>> {
    let stage = |tokens: &[Token<'a>]| {
        let (mut tokens, mut words) = (tokens.iter(), Vec::new());
        while let Some(token) = tokens.next() {
            match token {
                // `2>/dev/null` and `2>&1` do not change what a command is for.
                Token::Operator("2>" | "2>&") => _ = tokens.next()?.word()?,
                other => words.push(other.word()?),
            }
        }
        let (program, arguments) = words.split_first()?;
        Some(Stage {
            program: program_name(program),
            arguments: arguments.to_vec(),
        })
    };
    let stages = tokens.split(|token| *token == Token::Operator("|"));
    stages.map(stage).collect()
}

impl Stage<'_> {
    fn is_search(&self) -> bool {
        SEARCHERS.contains(&self.program)
            || (self.program == "git" && self.arguments.first() == Some(&"grep"))
    }

    /// The most lines of text that it lets through: 0 if it prints only names or counts.
    fn line_limit(&self) -> Option<u64> {
        match (self.program, self.arguments.as_slice()) {
            ("wc", _) => Some(0),
            // So many bytes hold at most so many lines.
            ("head" | "tail", ["-c", bytes]) => count(bytes),
            ("head" | "tail", options) => count(line_option(options)?),
            _ if self.is_search() => self.search_limit(),
            _ => None,
        }
    }

    fn search_limit(&self) -> Option<u64> {
        let (take_value, list_only) = match self.program {
            "rg" => ("efmdABCEMTgjrt", ['c', 'l', 'q'].as_slice()),
            _ => ("efmdABCD", ['c', 'l', 'q', 'L'].as_slice()),
        };
        let (mut words, mut limit) = (self.arguments.iter().copied(), None);
        while let Some(word) = words.next().filter(|word| *word != "--") {
            if let Some(long) = word.strip_prefix("--") {
                match long.split_once('=').unwrap_or((long, "")) {
                    (
                        "count"
                        | "count-matches"
                        | "files"
                        | "files-with-matches"
                        | "files-without-match"
                        | "name-only"
                        | "quiet",
                        _,
                    ) => return Some(0),
                    ("max-count", "") => limit = count(words.next()?),
                    ("max-count", value) => limit = count(value),
                    _ => {}
                }
            } else if let Some(letters) = word.strip_prefix('-') {
                let end = letters.find(|letter| take_value.contains(letter));
                let (flags, option) = letters.split_at(end.unwrap_or(letters.len()));
                if flags.contains(list_only) {
                    return Some(0);
                }
                match option.split_at_checked(1) {
                    Some(("m", "")) => limit = count(words.next()?),
                    Some(("m", value)) => limit = count(value),
                    Some((_, "")) => _ = words.next(),
                    _ => {}
                }
            }
        }
        limit
    }

    fn file_read(&self) -> Option<FileRead> {
        let (file, options) = self.arguments.split_last()?;
        let options: Vec<_> = options
            .iter()
            .copied()
            .map(unquote)
            .collect::<Option<_>>()?;
        let options: Vec<_> = options.iter().map(String::as_str).collect();
        let (first_line, line_count) = match (self.program, options.as_slice()) {
            ("cat", [] | ["-n"]) => (None, None),
            ("head", options) => (Some(1), Some(count(line_option(options)?)?)),
            ("tail", options) => match line_option(options)?.strip_prefix('+') {
                Some(first) => (Some(count(first)?), None),
                None => (None, Some(count(line_option(options)?)?)),
            },
            ("sed", ["-n", script]) => {
                let range = script.strip_suffix('p')?;
                let (first, last) = range.split_once(',').unwrap_or((range, range));
                let first = count(first)?;
                let more = match last.strip_prefix('+') {
                    Some(more) => count(more)?,
                    None => count(last)?.checked_sub(first)?,
                };
                (Some(first), Some(more + 1))
            }
            _ => return None,
        };
        Some(FileRead {
            path: literal_path(file)?,
            first_line,
            line_count,
        })
    }
}

fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// The `20` of `-n 20`, `-n20`, `--lines=20` or `-20`.
fn line_option<'a>(options: &[&'a str]) -> Option<&'a str> {
    match *options {
        [] => Some(DEFAULT_LINES),
        ["-n", lines] => Some(lines),
        [option] => ["--lines=", "-n", "-"]
            .iter()
            .find_map(|flag| option.strip_prefix(flag)),
        _ => None,
    }
}

/// A number without a sign: with one, it says where to start or stop.
fn count(word: &str) -> Option<u64> {
    let number: u32 = word.parse().ok()?;
    (!word.starts_with('+')).then_some(number.into())
}

/// A word that names one file whatever the environment is.
fn literal_path(word: &str) -> Option<String> {
    let is_literal = !word.starts_with('-') && !word.contains(['$', '`', '*', '?', '{']);
    unquote(word).filter(|_| is_literal)
}

fn unquote(word: &str) -> Option<String> {
    shlex::Shlex::new(word).next()
}

#[cfg(test)]
mod tests;
