//! Wasteful patterns of tool use, also those for which no saving can be counted.

use super::Wording;
use crate::{
    advice::waste::{self, Example, Waste},
    render::{
        page::Cell,
        units,
        views::waste::{cost, subject, worth},
    },
};

const EXAMPLES_SHOWN: usize = 3;

pub struct Finding {
    pub title: String,
    pub extent: String,
    pub description: String,
    pub advice: String,
    /// Each one's subject, and where and how much.
    pub examples: Vec<(String, String)>,
    /// `None` unless there is one and it has a price.
    pub saving: Option<Cell>,
    /// The saving in tokens, or why there is none.
    pub remark: String,
}

impl Finding {
    pub fn of(finding: &waste::Finding, wording: &Wording) -> Self {
        let waste = &finding.waste;
        let remark = match waste.saving_tokens.zip(finding.basis) {
            None => "saving unknown".to_owned(),
            Some((0, _)) if waste.calls_without_saving > 0 => "saving unknown".to_owned(),
            Some((0, _)) => "nothing to save".to_owned(),
            Some((tokens, _)) if waste.saving_usd.is_none() => {
                format!("{} tokens to save, price unknown", units::tokens(tokens))
            }
            Some((tokens, basis)) => format!("{} tokens to save, {basis}", units::tokens(tokens)),
        };
        let examples = finding.examples.iter().take(EXAMPLES_SHOWN);
        Self {
            title: finding.rule.replace('-', " ").replace("mcp", "MCP"),
            extent: extent(waste),
            description: finding.description.clone(),
            advice: finding.advice.clone(),
            examples: Vec::from_iter(
                examples.filter_map(|one| wording.unless_anonymous(example(one))),
            ),
            saving: (waste.saving_usd.filter(|_| waste.saving_tokens > Some(0)))
                .map(|_| worth(waste)),
            remark,
        }
    }
}

fn example(example: &Example) -> (String, String) {
    let place = format!(
        "{}, in session {} on {}",
        extent(&example.waste),
        units::session_id(&example.session),
        example.called_at.local_day()
    );
    (subject(example).short, place)
}

/// `12 times · 40.1k tokens · $1.20`
fn extent(waste: &Waste) -> String {
    let cost = waste.cost_usd.map(|_| format!(" · {}", cost(waste)));
    format!(
        "{} · {} tokens{}",
        units::counted(waste.occurrences, "time"),
        units::tokens(waste.current_tokens),
        cost.unwrap_or_default()
    )
}
