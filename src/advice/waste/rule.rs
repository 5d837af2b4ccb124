//! What a rule is, and what it finds.

use super::{evidence::Evidence, toolbox::Toolbox};
use crate::usage::activity::Step;
use std::borrow::Cow;

pub struct Rule {
    pub name: &'static str,
    /// What to do, in a few words.
    pub title: &'static str,
    /// Whether its saving rests on an assumption, which `description` then states.
    pub is_modelled: bool,
    pub description: fn() -> String,
    pub advice: fn(&Toolbox) -> String,
    pub find: for<'a> fn(&'a Evidence<'a>) -> Vec<Hit<'a>>,
}

/// One occurrence of a pattern, within one session.
pub struct Hit<'a> {
    pub subject: Cow<'a, str>,
    /// The MCP server that it concerns.
    pub server: Option<&'a str>,
    pub claims: Vec<Claim<'a>>,
}

pub struct Claim<'a> {
    pub step: &'a Step,
    /// In tokens; unknown where there is no alternative to count.
    pub saving: Option<u64>,
}

impl<'a> Hit<'a> {
    /// A single call, named after its file or else its tool.
    pub fn call(evidence: &Evidence<'a>, step: &'a Step, saving: Option<u64>) -> Self {
        let names = &evidence.survey.names;
        let name = names.tool(step);
        Self {
            subject: step
                .file_read()
                .and(names.target(step))
                .map_or_else(|| name.to_string().into(), Cow::from),
            server: name.server.as_deref(),
            claims: vec![Claim { step, saving }],
        }
    }
}
