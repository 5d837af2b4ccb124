//! Tools that need source outlines.

use crate::{
    mcp::{
        arguments::{Scope, Within},
        tool::{Answer, Call, Tool},
    },
    project::{benchmark::benchmark, sampling, savings::savings},
    render::{self, Format},
    usage::Filter,
};
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

/// What outlines would have saved on the files read. `server` compares sessions with and without it.
#[derive(Deserialize, JsonSchema)]
pub struct RealSavings {
    #[serde(flatten)]
    scope: Scope,
    server: Option<String>,
}

impl Tool for RealSavings {
    const NAME: &str = "get_real_savings";

    fn run(self, call: Call) -> Result<Answer> {
        let filter = Filter {
            server: call.server(self.server),
            ..call.scope(self.scope)?
        };
        call.answer_about(&filter, savings)
    }
}

/// Tokens of reading files against asking an index, on the project's code.
#[derive(Deserialize, JsonSchema)]
pub struct Benchmark {
    queries: Option<Within<1, { sampling::MOST_QUERIES as u32 }>>,
    seed: Option<Within<0, { u32::MAX }>>,
    format: Option<Layout>,
    project: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Layout {
    Json,
    Markdown,
}

impl Tool for Benchmark {
    const NAME: &str = "benchmark_project";

    fn run(self, call: Call) -> Result<Answer> {
        let queries = self
            .queries
            .map_or(sampling::DEFAULT_QUERIES.into(), |given| given.0);
        let seed = self
            .seed
            .map_or(sampling::DEFAULT_SEED, |given| given.0.into());
        let counted = benchmark(&call.folder(self.project)?, queries as usize, seed);
        let mut answer = Answer::of(&counted, Vec::new())?;
        if self.format == Some(Layout::Markdown) {
            let now = call.settings.now();
            answer.body =
                render::render(&counted, &[], Format::Markdown, now, Default::default())?.into();
        }
        Ok(answer)
    }
}
