//! What all tools share: their listing, and the way from arguments to an answer.

use super::{
    arguments::{self, Scope},
    budget::{self, Budget},
};
use crate::{
    answers::index::Index,
    clients::Caller,
    db,
    render::View,
    settings::Settings,
    usage::{Filter, History, Period},
};
use anyhow::{Result, ensure};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::path::PathBuf;
use tokio_util::sync::CancellationToken;

/// A tool is the struct of its arguments, and its doc comments are what the model reads.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const EDITS_FILES: bool = false;

    fn run(self, call: Call) -> Result<Answer>;
}

/// What a tool has to work with.
pub struct Call<'a> {
    pub settings: &'a Settings,
    pub caller: &'a Caller,
    /// Set once the client has cancelled the request.
    pub cancellation: CancellationToken,
    /// A damaged database fails only the tools that read it.
    index: Result<Index>,
}

pub struct Answer {
    pub body: Value,
    pub warnings: Vec<String>,
    /// How many items of a list the caller asked for.
    pub most_items: Option<usize>,
    /// What it changed in files, which a client that has cancelled the request must still learn.
    pub edit: Option<String>,
}

impl Answer {
    pub fn of(view: &impl View, mut warnings: Vec<String>) -> Result<Self> {
        warnings.extend(view.warnings());
        Ok(Self {
            body: serde_json::to_value(view)?,
            warnings,
            most_items: None,
            edit: None,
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

/// A request, with what the server adds to it.
pub struct Job {
    pub arguments: JsonObject,
    pub caller: Caller,
    pub settings: Settings,
    pub sync_first: bool,
    pub cancellation: CancellationToken,
    /// These go before the answer's own.
    pub warnings: Vec<String>,
}

pub struct Reply {
    pub text: String,
    pub edit: Option<String>,
    /// False for a plain text, which has no place for them.
    pub has_warnings: bool,
}

#[derive(Clone)]
pub struct Entry {
    pub listing: rmcp::model::Tool,
    run: fn(Job, &JsonObject) -> Result<Reply>,
}

impl Entry {
    pub fn of<T: Tool>() -> Self {
        let (description, schema) = arguments::describe::<T>();
        let annotations = match T::EDITS_FILES {
            true => ToolAnnotations::new().destructive(true),
            false => ToolAnnotations::new().read_only(true),
        };
        Self {
            listing: rmcp::model::Tool::new(T::NAME, description, schema)
                .annotate(annotations.open_world(false)),
            run: run::<T>,
        }
    }

    pub fn call(&self, job: Job) -> Result<Reply> {
        let db = job.settings.db.clone();
        (self.run)(job, &self.listing.input_schema).map_err(|error| db::explain(error, &db))
    }
}

fn run<T: Tool>(job: Job, schema: &JsonObject) -> Result<Reply> {
    let (tool, tokens) = arguments::parse::<T>(job.arguments, schema)?;
    let (settings, cancellation) = (&job.settings, job.cancellation);

    let index = Index::open(settings, job.sync_first.then_some(db::SILENT));
    ensure!(!cancellation.is_cancelled(), "cancelled");
    let answer = tool.run(Call {
        settings,
        caller: &job.caller,
        cancellation,
        index,
    })?;
    let budget = Budget {
        tokens,
        most_items: answer.most_items,
    };
    Ok(Reply {
        text: budget::fit(
            &answer.body,
            &[job.warnings, answer.warnings].concat(),
            budget,
        ),
        edit: answer.edit,
        has_warnings: !answer.body.is_string(),
    })
}
