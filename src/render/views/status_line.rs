use crate::{
    answers::status_line::Context,
    render::{plain, units},
};
use unicode_width::UnicodeWidthStr;

const MAX_PARTS: usize = 3;
/// The client's own margins.
const MARGIN: usize = 4;

/// `182k: playwright 41% · Read 22% · $0.09 a request`. A narrow bar loses the smaller parts first.
pub fn line(context: Option<&Context>, width: Option<usize>) -> String {
    let room = width.map_or(usize::MAX, |width| {
        width.saturating_sub(MARGIN).max(width.min(8))
    });
    let Some(context) = context else {
        return cut("no context yet", room);
    };
    let percent = |tokens: u64| (tokens * 100 + context.tokens / 2) / context.tokens.max(1);
    let parts = context
        .parts
        .iter()
        .take(MAX_PARTS)
        .filter(|part| percent(part.tokens) > 0);
    let parts = Vec::from_iter(
        parts.map(|part| format!("{} {}%", plain(&part.name), percent(part.tokens))),
    );
    let cost = context
        .cost_per_request_usd
        .map(|cost| format!("{} a request", units::usd(cost)));
    let with = |count: usize, cost: Option<&String>| {
        let facts =
            Vec::from_iter(parts[..count].iter().chain(cost).map(String::as_str)).join(" · ");
        format!("{}: {facts}", units::tokens(context.tokens))
            .trim_end_matches(": ")
            .to_owned()
    };
    let fewest = parts.len().min(1);
    let mut candidates = (fewest..=parts.len())
        .rev()
        .map(|count| with(count, cost.as_ref()))
        .chain([with(fewest, None), with(0, cost.as_ref())]);
    candidates
        .find(|line| line.width() <= room)
        .unwrap_or_else(|| cut(&with(0, None), room))
}

/// For ASCII text.
fn cut(text: &str, room: usize) -> String {
    text.chars().take(room).collect()
}
