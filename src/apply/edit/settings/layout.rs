//! Keeps what the editing libraries would tidy: line ends, blank lines, the spelling of a key.

use similar::{Algorithm, DiffTag};

/// Applies the change from `before` to `after` to `original`. `before` is a library's rendering of
/// `original`.
pub fn transfer(original: &str, before: &str, after: &str, keeps_blank_lines: bool) -> String {
    let (before, after): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let own_lines: Vec<_> = original.split_inclusive('\n').collect();
    let newline = if original.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let is_kept = |line: &&&str| keeps_blank_lines && line.trim().is_empty();

    let mut lines = Vec::<&str>::new();
    for change in similar::capture_diff_slices(Algorithm::Myers, &before, &after) {
        let old = own_lines.get(change.old_range()).unwrap_or_default();
        if change.tag() == DiffTag::Equal {
            lines.extend(old);
            continue;
        }
        let (above, rest) = old.split_at(old.iter().take_while(is_kept).count());
        lines.extend(above);
        lines.extend(&after[change.new_range()]);
        lines.extend(rest.iter().filter(is_kept));
    }
    let mut text = String::with_capacity(original.len());
    for line in lines {
        text.push_str(line);
        if !line.ends_with('\n') {
            text.push_str(newline);
        }
    }
    if !original.is_empty() && !original.ends_with('\n') {
        text.truncate(text.strip_suffix(newline).map_or(text.len(), str::len));
    }
    text
}
