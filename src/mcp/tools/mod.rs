//! The tools, each a few lines around one analysis.

#[cfg(feature = "outlines")]
mod outlines;
mod startup;
mod usage;
mod waste;

use super::tool::Entry;

/// A tool that this build cannot run is not listed, so no session pays for it.
pub fn all() -> Vec<Entry> {
    vec![
        Entry::of::<usage::McpUsage>(),
        Entry::of::<usage::SessionAnalytics>(),
        Entry::of::<usage::UsageTrends>(),
        Entry::of::<usage::SessionStats>(),
        Entry::of::<usage::AnalyzePerf>(),
        Entry::of::<usage::QueryUsage>(),
        Entry::of::<startup::StartupAudit>(),
        Entry::of::<startup::Apply>(),
        Entry::of::<startup::Rollback>(),
        Entry::of::<startup::AuditConfig>(),
        Entry::of::<waste::OptimizationReport>(),
        Entry::of::<waste::CoverageReport>(),
        #[cfg(feature = "outlines")]
        Entry::of::<outlines::RealSavings>(),
        #[cfg(feature = "outlines")]
        Entry::of::<outlines::Benchmark>(),
    ]
}
