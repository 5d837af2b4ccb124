//! An output has no error flag, only the client's words before the tool's own.

use crate::clients::parse::{content::ResultFlags, json::Text};
use memchr::memmem::{self, Finder};
use std::sync::LazyLock;

/// Holds every header, and the start of what follows it.
const OPENING_BYTES: usize = 400;
const DENIALS: [&str; 7] = [
    "user rejected MCP tool call",
    "user cancelled MCP tool call",
    "MCP tool call requires approval",
    "exec command rejected by user",
    "patch rejected by user",
    "rejected by user",
    "aborted by user",
];
const FAILURES: [&str; 10] = [
    "err: ",
    "tool call error",
    "tool call failed",
    "unsupported call",
    "failed to parse function arguments",
    "execution error",
    "apply_patch verification failed",
    "exec_command failed",
    "write_stdin failed",
    "Script failed",
];

/// Outputs are half of a rollout's bytes, so only their opening is decoded.
pub fn flags(output: Text) -> ResultFlags {
    let opening = output.opening(OPENING_BYTES);
    let mut header = opening
        .lines()
        .take(5)
        .take_while(|line| *line != "Output:");
    let in_header = header.find_map(|line| {
        line.strip_prefix("Process exited with code ")
            .or(line.strip_prefix("Exit code: "))
    });
    let in_json = || {
        const BEFORE_CODE: &[u8] = br#"\"metadata\":{\"exit_code\":"#;
        let escaped = opening
            .starts_with("{\"output\":")
            .then_some(output.escaped())?;
        Some(&escaped[memmem::rfind(escaped, BEFORE_CODE)? + BEFORE_CODE.len()..])
    };
    // An MCP tool's answer follows a header, as a list of blocks.
    let body = opening
        .strip_prefix("Wall time: ")
        .and_then(|rest| rest.split_once('\n'));
    let body = body.map_or(&*opening, |(_, rest)| {
        rest.trim_start_matches("Output:\n")
            .trim_start_matches("[{\"type\":\"text\",\"text\":\"")
    });
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| body.starts_with(start));
    ResultFlags {
        denial: opening == "aborted" || starts_with_any(&DENIALS),
        failure: in_header
            .map(str::as_bytes)
            .or_else(in_json)
            .is_some_and(|code| !code.starts_with(b"0"))
            || starts_with_any(&FAILURES),
        oversized: is_cut(output.escaped()),
    }
}

fn is_cut(escaped: &[u8]) -> bool {
    const WORD: &str = " truncated";
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(WORD));
    let mut after_each = FINDER
        .find_iter(escaped)
        .map(|at| &escaped[at + WORD.len()..]);
    after_each.any(|rest| rest.starts_with("…".as_bytes()) || rest.starts_with(br"\u2026"))
}
