//! What all tools share: their listing, and the way from arguments to an answer.

use super::{
    arguments::{self, Scope},
    budget::{self, Budget},
};
use crate::{
    answers::index::Index,
    db::{self, Progress},
    render::View,
    settings::Settings,
    usage::{Filter, History, Period},
};
use anyhow::Result;
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::path::PathBuf;

/// A tool is the struct of its arguments, and its doc comments are what the model reads.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const EDITS_FILES: bool = false;

    fn run(self, call: Call) -> Result<Answer>;
}

/// What a tool has to work with.
pub struct Call<'a> {
    pub settings: &'a Settings,
    /// A damaged database fails only the tools that read it.
    index: Result<Index>,
}

pub struct Answer {
    pub body: Value,
    pub warnings: Vec<String>,
    /// How many items of a list the caller asked for.
    pub most_items: Option<usize>,
}

impl Answer {
    pub fn of(view: &impl View, mut warnings: Vec<String>) -> Result<Self> {
        warnings.extend(view.warnings());
        Ok(Self {
            body: serde_json::to_value(view)?,
            warnings,
            most_items: None,
        })
    }
}

impl Call<'_> {
    pub fn index(self) -> Result<Index> {
        self.index
    }

    pub fn answer<V: View>(self, analyse: impl FnOnce(&History) -> Result<V>) -> Result<Answer> {
        let index = self.index?;
        Answer::of(&analyse(&index.history)?, index.warnings)
    }

    /// As `answer`, about the part of history that `filter` picks.
    pub fn answer_about<V: View>(
        self,
        filter: &Filter,
        analyse: impl FnOnce(&History, &Filter) -> Result<V>,
    ) -> Result<Answer> {
        let index = self.index?.asked_with(filter)?;
        Answer::of(&analyse(&index.history, filter)?, index.warnings)
    }

    /// All of this period.
    pub fn period(&self, period: Period) -> Filter {
        let now = self.settings.now();
        Filter {
            now,
            window: period.window(now),
            ..Filter::default()
        }
    }

    pub fn scope(&self, scope: Scope) -> Result<Filter> {
        Ok(Filter {
            project: self.project(scope.project)?,
            ..self.period(scope.period.unwrap_or(Period::Week))
        })
    }

    pub fn project(&self, path: Option<PathBuf>) -> Result<Option<String>> {
        path.map(|path| self.settings.project_named(&path))
            .transpose()
    }

    /// A source tree, which is the current directory unless one is named.
    pub fn folder(&self, path: Option<PathBuf>) -> Result<PathBuf> {
        self.settings
            .folder_named(&path.unwrap_or_else(|| ".".into()))
    }

    pub fn server(&self, name: Option<String>) -> Option<String> {
        name.map(|name| self.settings.config.aliases.canonical(&name))
    }
}

#[derive(Clone)]
pub struct Entry {
    pub listing: rmcp::model::Tool,
    run: fn(JsonObject, &JsonObject, &Settings, bool) -> Result<String>,
}

impl Entry {
    pub fn of<T: Tool>() -> Self {
        let (description, schema) = arguments::describe::<T>();
        let annotations = match T::EDITS_FILES {
            true => ToolAnnotations::new().destructive(true),
            false => ToolAnnotations::new().read_only(true),
        };
        Self {
            listing: rmcp::model::Tool::new(T::NAME, description, schema).annotate(annotations),
            run: run::<T>,
        }
    }

    pub fn call(&self, given: JsonObject, settings: &Settings, sync_first: bool) -> Result<String> {
        (self.run)(given, &self.listing.input_schema, settings, sync_first)
            .map_err(|error| db::explain(error, &settings.db))
    }
}

fn run<T: Tool>(
    given: JsonObject,
    schema: &JsonObject,
    settings: &Settings,
    sync_first: bool,
) -> Result<String> {
    let (tool, tokens) = arguments::parse::<T>(given, schema)?;
    let silent: Progress = &|_, _| {};
    let index = Index::open(settings, sync_first.then_some(silent));
    let answer = tool.run(Call { settings, index })?;
    let budget = Budget {
        tokens,
        most_items: answer.most_items,
    };
    Ok(budget::fit(&answer.body, &answer.warnings, budget))
}
