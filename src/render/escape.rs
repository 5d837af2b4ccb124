//! Keeps names from transcripts from acting as anything but text.

use std::borrow::Cow;

/// Control characters drive a terminal, and direction marks reorder what it shows.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replace_unsafe(text: &str, keep: impl Fn(char) -> bool) -> Cow<'_, str> {
    let needs_escape = |c| is_unsafe(c) && !keep(c);
    if !text.contains(needs_escape) {
        return text.into();
    }
    let escape = |c: char| {
        if needs_escape(c) {
            format!("\\u{:04x}", c as u32)
        } else {
            c.into()
        }
    };
    text.chars().map(escape).collect()
}

/// One line that is safe to print.
pub fn plain(text: &str) -> Cow<'_, str> {
    replace_unsafe(text, |_| false)
}

/// Lines that are safe to print, with their breaks and tabs.
pub fn lines(text: &str) -> Cow<'_, str> {
    replace_unsafe(text, |c| matches!(c, '\n' | '\t'))
}

/// serde_json escapes only the ASCII control characters. The others can stand only in strings.
pub fn json(json: &str) -> String {
    lines(json).into_owned()
}

/// A leading apostrophe keeps a spreadsheet from reading a cell as a formula.
pub fn spreadsheet(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) {
        "'"
    } else {
        ""
    };
    format!("{guard}{}", plain(text))
}

pub fn markdown(text: &str) -> String {
    let chars: Vec<char> = plain(text).chars().collect();
    let is_word = |at: Option<usize>| {
        at.and_then(|at| chars.get(at))
            .is_some_and(|c| c.is_alphanumeric())
    };
    let mut escaped = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let is_markup = match c {
            // Within a word an underscore is no emphasis.
            '_' => !(is_word(at.checked_sub(1)) && is_word(Some(at + 1))),
            // Bare addresses become links.
            ':' => chars.get(at + 1) == Some(&'/'),
            '.' => chars[..at].ends_with(&['w'; 3]),
            '#' | '-' | '+' => at == 0 && chars.get(1).is_some_and(|next| !next.is_ascii_digit()),
            _ => "\\`*[]<>|~&@".contains(c),
        };
        escaped.extend(is_markup.then_some('\\'));
        escaped.push(c);
    }
    escaped
}
