//! The flags that pick a part of history, declared once for every analysis.

use super::WrongUsage;
use crate::{
    clients,
    model::ClientId,
    settings::Settings,
    time::{Bound, Window},
    usage::{Filter, Period},
};
use anyhow::{Result, bail};
use clap::{
    Arg,
    builder::{NonEmptyStringValueParser, PossibleValue, TypedValueParser},
};
use std::{ffi::OsStr, path::PathBuf};

/// A century, which is more history than anyone has.
const MAX_DAYS: i64 = 36_500;

#[derive(clap::Args)]
#[command(next_help_heading = "Window and filters")]
pub struct FilterArgs {
    /// The last N days
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_DAYS), conflicts_with_all = ["since", "period"])]
    days: Option<u32>,
    /// From the start of this local day, or from this time
    #[arg(long, value_name = "DATE", conflicts_with = "period")]
    since: Option<Bound>,
    /// To the end of this local day, or up to this time
    #[arg(long, value_name = "DATE", conflicts_with = "period")]
    until: Option<Bound>,
    /// Since midnight, 7 days, 30 days, or all history
    #[arg(long, value_enum, default_value_t = Period::Week)]
    period: Period,
    /// Only this project and those below it, by its path or its name
    #[arg(long, value_name = "PATH")]
    pub project: Option<PathBuf>,
    /// Only this MCP server, by its name or a word of it
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Only this coding agent
    #[arg(long, value_name = "CLIENT", value_parser = ClientParser)]
    client: Option<ClientId>,
    /// Only this machine, by name or id
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
}

/// For the analyses whose figures can be told apart by model.
#[derive(clap::Args)]
pub struct UsageArgs {
    #[command(flatten)]
    filter: FilterArgs,
    /// Only this model, or all with this in their names
    #[arg(long, value_name = "NAME", help_heading = "Window and filters", value_parser = NonEmptyStringValueParser::new())]
    model: Option<String>,
}

/// Flags that pick a part of history.
pub trait Filters {
    fn resolve(self, settings: &Settings) -> Result<Filter>;
}

/// Lists the clients that this release reads, but takes any, since a merged database may hold others.
#[derive(Clone)]
struct ClientParser;

impl TypedValueParser for ClientParser {
    type Value = ClientId;

    fn parse_ref(
        &self,
        _: &clap::Command,
        _: Option<&Arg>,
        value: &OsStr,
    ) -> Result<ClientId, clap::Error> {
        let name = value.to_string_lossy();
        let known = clients::ALL
            .iter()
            .map(|client| client.info())
            .find(|info| info.aliases.contains(&&*name));
        Ok(known.map_or_else(
            || ClientId(name.into_owned().into()),
            |info| info.id.clone(),
        ))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(
            clients::ALL
                .iter()
                .map(|client| PossibleValue::new(&*client.info().id.0)),
        ))
    }
}

/// For a command whose default window is not a week: `mut_arg("period", defaults_to(…))`.
pub fn defaults_to(period: Period) -> impl FnOnce(Arg) -> Arg {
    move |arg| arg.default_value(<&str>::from(period))
}

impl Filters for UsageArgs {
    fn resolve(self, settings: &Settings) -> Result<Filter> {
        Ok(Filter {
            model: self.model,
            ..self.filter.resolve(settings)?
        })
    }
}

impl Filters for FilterArgs {
    fn resolve(self, settings: &Settings) -> Result<Filter> {
        let now = settings.now();
        let until = self.until.map(Bound::end);
        let window = match (self.days, self.since) {
            (Some(days), _) => Window {
                until,
                ..Window::last_days(days, until.unwrap_or(now))
            },
            (None, None) if until.is_none() => self.period.window(now),
            (None, since) => Window {
                since: since.map(Bound::start),
                until,
            },
        };
        if window.start() >= window.end() {
            bail!(WrongUsage(
                "--since is not before --until; swap or correct them".to_owned()
            ));
        }
        let filter = Filter {
            now,
            window,
            server: self
                .server
                .map(|name| settings.config.aliases.canonical(&name)),
            client: self.client,
            machine: self.machine,
            ..Filter::default()
        };
        filter.with_project(self.project.as_deref(), settings)
    }
}
