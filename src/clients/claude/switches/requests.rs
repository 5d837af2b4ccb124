//! Switches for how requests are made: tool search, the cache's lifetime, and when to compact.

use super::Scope;
use crate::clients::{
    Switch,
    layers::{ALREADY_SET, Layer, members},
};
use serde_json::json;
use std::ops::RangeInclusive;

/// The definition of `ToolSearch`, 1,374, and the lines around the list of names.
pub const TOOL_SEARCH_CHARS: u64 = 1_624;
/// The same at windows of 100,000, 150,000 and 200,000 tokens.
pub const COMPACTION_RESERVE: u64 = 33_000;
/// The client ignores a smaller window, and no model has a larger one.
const WINDOWS: RangeInclusive<u64> = 100_000..=1_000_000;

pub fn tool_search(scope: &Scope) -> Result<Switch, String> {
    const NO_BETAS: &str = "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS";
    if scope.is_so(|view| view.has_flag(NO_BETAS)) {
        return Err(format!("{NO_BETAS} keeps tool search off."));
    }
    if scope.is_so(|view| view.hides_tool("ToolSearch")) {
        return Err("A rule in permissions.deny keeps tool search off.".to_owned());
    }
    let effect = "Only the names of tools are sent, until the model searches for one.";
    let has_gateway = scope.base.variable("ANTHROPIC_BASE_URL").is_some();
    Ok(Switch {
        trade_off: has_gateway.then(|| {
            "The model takes one more step before it first uses a tool, and your gateway must pass tool references on."
                .to_owned()
        }),
        ..scope.set(&["env", "ENABLE_TOOL_SEARCH"], json!("true"), effect)?
    })
}

pub fn cache_life(scope: &Scope, is_long: bool, of_subagents: bool) -> Result<Switch, String> {
    const ALWAYS_SHORT: &str = "FORCE_PROMPT_CACHING_5M";
    let (key, variable) = match of_subagents {
        true => (
            "subagentPromptCacheTtl",
            "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL",
        ),
        false => ("promptCacheTtl", "CLAUDE_CODE_PROMPT_CACHE_TTL"),
    };
    let (life, effect) = match is_long {
        true => (
            "1h",
            "Cached context lasts an hour after each request, and costs more to write.",
        ),
        false => (
            "5m",
            "Cached context lasts five minutes after each request, and costs less to write.",
        ),
    };
    if scope.is_so(|view| view.has_flag(ALWAYS_SHORT)) {
        return match is_long {
            true => Ok(overridden(
                ALWAYS_SHORT,
                format!(
                    "Unset {ALWAYS_SHORT}, and set {key} to \"1h\" in {}.",
                    scope.file_name()
                ),
            )),
            false => Err(ALREADY_SET.to_owned()),
        };
    }
    by_variable(scope, variable, life).unwrap_or_else(|| scope.set(&[key], json!(life), effect))
}

/// `state` is `.claude.json`.
pub fn compact_window(scope: &Scope, state: &Layer, tokens: u64) -> Result<Switch, String> {
    const KEY: &str = "autoCompactWindow";
    if !WINDOWS.contains(&tokens) {
        return Err("Claude Code takes a window of 100000 to 1000000 tokens.".to_owned());
    }
    let never_compacts = scope.is_so(|view| {
        let setting = view
            .layers
            .winner(&["autoCompactEnabled"])
            .map(|(_, value)| value);
        *setting.unwrap_or(&state.settings["autoCompactEnabled"]) == false
            || view.has_flag("DISABLE_AUTO_COMPACT")
            || view.has_flag("DISABLE_COMPACT")
    });
    if never_compacts {
        return Err("You have turned automatic compaction off.".to_owned());
    }
    if let Some(switch) = by_variable(
        scope,
        "CLAUDE_CODE_AUTO_COMPACT_WINDOW",
        &tokens.to_string(),
    ) {
        return switch;
    }
    // `/autocompact` saves a window for one model, which wins over the general one in its file.
    let own = scope
        .base
        .layers
        .0
        .iter()
        .find(|layer| layer.file == scope.file);
    let models = own
        .into_iter()
        .flat_map(|layer| members(&layer.settings["modelSettings"]));
    let models = models.filter(|(_, settings)| !settings[KEY].is_null());
    let effect = "The client compacts as if the model's window were this large.";
    let general = scope.set(&[KEY], json!(tokens), effect);
    let of_models =
        models.map(|(model, _)| scope.set(&["modelSettings", model, KEY], json!(tokens), effect));
    of_models.fold(general, Switch::join)
}

/// What there is to do if a variable decides in place of the setting.
fn by_variable(scope: &Scope, name: &str, wanted: &str) -> Option<Result<Switch, String>> {
    if scope.is_so(|view| view.variable(name).as_deref() == Some(wanted)) {
        return Some(Err(ALREADY_SET.to_owned()));
    }
    (scope.is_so(|view| view.variable(name).is_some()))
        .then(|| Ok(overridden(name, format!("Set {name} to {wanted}."))))
}

fn overridden(variable: &str, step: String) -> Switch {
    Switch::by_hand(
        format!("The variable {variable} wins over the setting."),
        step,
    )
}
