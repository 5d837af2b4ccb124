//! Tools about waste, and about tooling that the project lacks.

use crate::{
    advice::waste::optimize,
    mcp::{
        arguments::Scope,
        tool::{Answer, Call, Tool},
    },
    project::{catalog::Catalog, coverage::coverage},
    usage::Period,
};
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

/// Wasteful patterns of tool use, with savings and advice.
#[derive(Deserialize, JsonSchema)]
pub struct OptimizationReport {
    #[serde(flatten)]
    scope: Scope,
}

impl Tool for OptimizationReport {
    const NAME: &str = "get_optimization_report";

    fn run(self, call: Call) -> Result<Answer> {
        let filter = call.scope(self.scope)?;
        let catalog = Catalog::load(&call.settings.config_dir)?;
        call.answer_about(&filter, |history, filter| {
            optimize(history, filter, &catalog)
        })
    }
}

/// Which of the project's dependencies have an MCP server or skill.
#[derive(Deserialize, JsonSchema)]
pub struct CoverageReport {
    project: Option<PathBuf>,
}

impl Tool for CoverageReport {
    const NAME: &str = "get_coverage_report";

    fn run(self, call: Call) -> Result<Answer> {
        let (tree, mut filter) = (call.folder(self.project)?, call.period(Period::Week));
        filter.project = call.project(Some(tree.clone()))?;
        let catalog = Catalog::load(&call.settings.config_dir)?;
        call.answer(|history| coverage(history, &filter, &catalog, &tree))
    }
}
