//! The tools, each a few lines around one analysis.

mod startup;
mod usage;

use super::tool::Entry;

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
    ]
}
