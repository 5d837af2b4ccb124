//! Tools about waste, and about tooling that the project lacks.

use crate::{
    advice::DEFAULT_PERIOD,
    answers::optimize::optimize,
    mcp::tool::{Answer, Call, Tool},
    project::{catalog::Catalog, coverage::coverage},
    usage::Period,
};
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

/// What to change, by dollars saved, and whether earlier changes helped.
#[derive(Deserialize, JsonSchema)]
pub struct OptimizationReport {
    #[schemars(extend("default" = "month"))]
    period: Option<Period>,
    project: Option<PathBuf>,
}

impl Tool for OptimizationReport {
    const NAME: &str = "get_optimization_report";

    fn run(self, call: Call) -> Result<Answer> {
        let settings = call.settings;
        let filter = call
            .period(self.period.unwrap_or(DEFAULT_PERIOD))
            .with_project(self.project.as_deref(), settings)?;
        call.answer_about(&filter, |history, filter| {
            optimize(history, filter, settings)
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
        let catalog = Catalog::load(&call.settings.env.config_dir)?;
        call.answer(|history| coverage(history, &filter, &catalog, &tree))
    }
}
