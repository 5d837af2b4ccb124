//! Figures in words, the same in every command. What is unknown is a dash.

use super::page::Cell;
use crate::{
    model::Money,
    time::{DAY_MS, MINUTE_MS, Time, Window},
    usage::{ToolFigures, ToolName},
};

const UNKNOWN: &str = "-";

fn known<T>(value: impl Into<Option<T>>, show: impl FnOnce(T) -> Cell) -> Cell {
    value.into().map_or_else(|| UNKNOWN.into(), show)
}

pub fn text(text: Option<impl ToString>) -> Cell {
    text.map_or_else(|| UNKNOWN.into(), |text| text.to_string().into())
}

fn grouped(digits: &str) -> String {
    let groups = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `18,340`
pub fn count(count: impl Into<Option<u64>>) -> Cell {
    known(count, |count: u64| grouped(&count.to_string()).into())
}

/// `1 session`, `212 sessions`
pub fn counted(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        count(number),
        if number == 1 { "" } else { "s" }
    )
}

/// Three digits at most: `2.1M`, `310k`.
fn scaled(number: u64, units: &[&str]) -> String {
    let (mut value, mut unit) = (number as f64, 0);
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / 1000.0, unit + 1);
    }
    let places = usize::from(unit > 0 && value < 99.95);
    format!("{value:.places$}{}", units[unit])
}

pub fn tokens(tokens: impl Into<Option<u64>>) -> Cell {
    known(tokens, |tokens: u64| {
        Cell::new(
            scaled(tokens, &["", "k", "M", "B", "T"]),
            count(tokens).exact,
        )
    })
}

/// A difference in tokens: `-1.2k`.
#[cfg(feature = "outlines")]
pub fn signed_tokens(difference: impl Into<Option<i64>>) -> Cell {
    known(difference, |difference: i64| {
        let sign = if difference < 0 { "-" } else { "" };
        signed(sign, tokens(difference.unsigned_abs()))
    })
}

/// How a figure has moved: `+3`, `-$0.01`. `size` shows the amount without its sign.
pub fn change(difference: Option<f64>, size: impl FnOnce(f64) -> Cell) -> Cell {
    known(difference, |difference: f64| {
        let sign = match difference {
            0.0 => "",
            ..0.0 => "-",
            _ => "+",
        };
        signed(sign, size(difference.abs()))
    })
}

/// `12%→3%`
pub fn from_to(before: Cell, now: Cell) -> Cell {
    Cell::new(
        format!("{}→{}", before.short, now.short),
        format!("{} → {}", before.exact, now.exact),
    )
}

fn signed(sign: &str, size: Cell) -> Cell {
    Cell::new(
        format!("{sign}{}", size.short),
        format!("{sign}{}", size.exact),
    )
}

/// `1.2k to 3.4k`, or one figure where the ends agree.
#[cfg(feature = "outlines")]
pub fn range(low: Cell, high: Cell) -> Cell {
    let join = |low: String, high: String| {
        if low == high {
            low
        } else {
            format!("{low} to {high}")
        }
    };
    Cell::new(join(low.short, high.short), join(low.exact, high.exact))
}

pub fn bytes(bytes: u64) -> Cell {
    scaled(bytes, &[" B", " kB", " MB", " GB", " TB"]).into()
}

pub fn usd(amount: impl Into<Option<Money>>) -> Cell {
    known(amount, |amount: Money| {
        let usd = amount.0 as f64 / 1e9;
        let written = |places: usize| {
            let digits = format!("{:.places$}", usd.abs());
            let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
            format!(
                "{}${}.{fraction}",
                if usd < 0.0 { "-" } else { "" },
                grouped(whole)
            )
        };
        let short = if usd != 0.0 && usd.abs() < 0.005 {
            format!("{}<$0.01", if usd < 0.0 { "-" } else { "" })
        } else {
            written(2)
        };
        Cell::new(short, written(4))
    })
}

/// `≥$0.02` for a sum that leaves out amounts which are unknown, and otherwise as `usd`.
pub fn usd_so_far(amount: Option<Money>, is_partial: bool) -> Cell {
    let Some(amount) = amount.filter(|_| is_partial) else {
        return usd(amount);
    };
    if amount <= Money::ZERO {
        return UNKNOWN.into();
    }
    // Rounded as its parts are, so that none of them reads as more than the sum.
    let Cell { short, exact } = usd(amount);
    Cell::new(
        if short.starts_with('<') {
            ">$0".to_owned()
        } else {
            format!("≥{short}")
        },
        format!("≥{exact}"),
    )
}

/// As `usd_so_far`, for tokens.
pub fn tokens_so_far(count: Option<u64>, is_partial: bool) -> Cell {
    signed(
        if is_partial && count.is_some() {
            "≥"
        } else {
            ""
        },
        tokens(count),
    )
}

/// Enough of it for `mcp-usage session`.
pub fn session_id(id: &str) -> Cell {
    // Ids that start with their time differ only further on.
    let is_dated = id.as_bytes().get(14) == Some(&b'7') || id.starts_with("ses_");
    Cell::new(
        id.chars()
            .take(if is_dated { 13 } else { 8 })
            .collect::<String>(),
        id,
    )
}

pub fn cost_of_calls(figures: &ToolFigures) -> Cell {
    usd_so_far(figures.cost_usd, figures.calls_without_cost > 0)
}

/// For amounts of a few cents: `$0.0312`.
#[cfg(feature = "outlines")]
pub fn exact_usd(amount: f64) -> Cell {
    usd(Money::from_usd(amount)).exact.into()
}

/// A fraction of 1.
pub fn percent(share: impl Into<Option<f64>>) -> Cell {
    known(share, |share: f64| {
        let percent = share * 100.0;
        let short = match format!("{percent:.1}%") {
            none if none == "0.0%" && share > 0.0 => "<0.1%".to_owned(),
            all if all == "100.0%" && share < 1.0 => ">99.9%".to_owned(),
            rounded => rounded,
        };
        Cell::new(short, format!("{percent:.4}%"))
    })
}

/// For prose: `14%`.
pub fn whole_percent(share: f64) -> String {
    match format!("{:.0}%", share * 100.0) {
        none if none == "0%" && share > 0.0 => "<1%".to_owned(),
        all if all == "100%" && share < 1.0 => ">99%".to_owned(),
        rounded => rounded,
    }
}

pub fn duration(ms: impl Into<Option<u64>>) -> Cell {
    known(ms, |ms: u64| {
        let short = match ms {
            0..1000 => format!("{ms}ms"),
            1000..59_950 => format!("{:.1}s", ms as f64 / 1e3),
            59_950..3_597_000 => format!("{:.1}m", ms as f64 / 6e4),
            _ => format!("{:.1}h", ms as f64 / 3.6e6),
        };
        Cell::new(short, format!("{} ms", count(ms)))
    })
}

/// `today`, `2 days ago`, or the date.
pub fn day(time: impl Into<Option<Time>>, now: Time) -> Cell {
    known(time, |time: Time| {
        let short = match now.local_day().days_since(time.local_day()) {
            0 => "today".to_owned(),
            1 => "yesterday".to_owned(),
            days @ 2..10 => format!("{days} days ago"),
            _ => time.local_day().to_string(),
        };
        Cell::new(short, time.to_string())
    })
}

pub fn minute(time: impl Into<Option<Time>>) -> Cell {
    known(time, |time: Time| {
        Cell::new(time.local_minute(), time.to_string())
    })
}

/// `last 30 days`, `2026-04-01 to 2026-06-06`
pub fn window(window: Window, now: Time) -> String {
    let is_midnight = |time: Time| time.local_day().start() == time;
    let start = |time: Time| {
        if is_midnight(time) {
            time.local_day().to_string()
        } else {
            time.local_minute()
        }
    };
    let end = |time: Time| {
        if is_midnight(time) {
            time.plus_ms(-1).local_day().to_string()
        } else {
            time.local_minute()
        }
    };
    match (window.since, window.until) {
        (None, None) => "all history".to_owned(),
        (None, Some(until)) => format!("until {}", end(until)),
        (Some(since), Some(until)) if start(since) == end(until) => start(since),
        (Some(since), Some(until)) => format!("{} to {}", start(since), end(until)),
        (Some(since), None) if since == now.local_day().start() => "today".to_owned(),
        (Some(since), None) => match ((now - since) / DAY_MS, (now - since) % DAY_MS) {
            (1, 0..MINUTE_MS) => "last 24 hours".to_owned(),
            (days @ 2.., 0..MINUTE_MS) => format!("last {days} days"),
            _ => format!("since {}", start(since)),
        },
    }
}

/// `value` against the largest in its table, beside other figures.
pub fn bar(value: f64, largest: f64) -> Cell {
    bar_of(5.0, value, largest)
}

/// As `bar`, where the bars are the point of the table.
pub fn long_bar(value: f64, largest: f64) -> Cell {
    bar_of(28.0, value, largest)
}

pub fn bar_of(cells: f64, value: f64, largest: f64) -> Cell {
    let eighths = if largest > 0.0 {
        (value / largest * cells * 8.0).ceil() as usize
    } else {
        0
    };
    let partial = " ▏▎▍▌▋▊▉"
        .chars()
        .nth(eighths % 8)
        .filter(|_| !eighths.is_multiple_of(8));
    std::iter::repeat_n('█', eighths / 8)
        .chain(partial)
        .collect::<String>()
        .into()
}

/// In a terminal, its last folder.
pub fn project(path: Option<&str>) -> Cell {
    known(path, |path: &str| {
        let name = path.rsplit('/').find(|name| !name.is_empty());
        Cell::new(name.unwrap_or(path), path)
    })
}

/// `Bash`, `github: search`
pub fn tool(name: &ToolName) -> Cell {
    name.to_string().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_short_and_never_round_to_nothing() {
        let shown = [999, 1000, 99_949, 310_000, 999_500].map(|number| tokens(number).short);
        assert_eq!(shown, ["999", "1.0k", "99.9k", "310k", "1.0M"]);
        let shown = [Some(1234.5), Some(0.004), Some(0.0), Some(-2.0), None]
            .map(|amount| usd(amount.map(Money::from_usd)).short);
        assert_eq!(shown, ["$1,234.50", "<$0.01", "$0.00", "-$2.00", "-"]);
        assert_eq!(usd(Money::from_usd(-0.004)).short, "-<$0.01");
        let shown = [Some(0.29), Some(0.019), Some(0.004), None]
            .map(|amount| usd_so_far(amount.map(Money::from_usd), true).short);
        assert_eq!(shown, ["≥$0.29", "≥$0.02", ">$0", "-"]);
        let shown = [0.0, 0.0004, 0.9996, 1.0].map(|share| percent(share).short);
        assert_eq!(shown, ["0.0%", "<0.1%", ">99.9%", "100.0%"]);
    }

    #[test]
    fn a_change_keeps_its_exact_figure() {
        let shown = [0.004, -0.0312, 0.0]
            .map(|amount| change(Some(amount), |size| usd(Money::from_usd(size))).exact);
        assert_eq!(shown, ["+$0.0040", "-$0.0312", "$0.0000"]);
    }
}
