//! Tools that tell what was used, and what it cost.

use crate::{
    answers,
    mcp::{
        arguments::{Scope, Within},
        tool::{Answer, Call, Tool},
    },
    project::catalog::Catalog,
    render::views::report::{Sort, SortedReport},
    time::{HOUR_MS, Step, Window},
    usage::{Filter, Period, perf::perf, query, report, session, summary::summary, trends},
};
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use std::{cmp::Reverse, time::Duration};

const CONTEXT_POINTS: usize = 10;
const QUERY_LIMITS: query::Limits = query::Limits {
    rows: 200,
    value_bytes: 20_000,
    columns: 200,
    memory_bytes: 256 << 20,
    time: Duration::from_secs(5),
};

/// Cost, verdict, calls and errors per MCP server, then per tool. With server, its details.
#[derive(Deserialize, JsonSchema)]
pub struct McpUsage {
    #[serde(flatten)]
    scope: Scope,
    server: Option<String>,
    model: Option<String>,
    kind: Option<report::Kind>,
}

impl Tool for McpUsage {
    const NAME: &str = "get_mcp_usage";

    fn run(self, call: Call) -> Result<Answer> {
        let filter = Filter {
            server: call.server(self.server),
            model: self.model,
            ..call.scope(self.scope)?
        };
        let settings = call.settings;
        call.answer_about(&filter, |history, filter| {
            let mut report =
                answers::report::report(history, filter, settings, Default::default())?;
            (report.records).retain(|record| self.kind.is_none_or(|kind| kind == record.kind));
            // A long list loses its end, so the least telling records go there.
            report.records.sort_by_key(|record| {
                let is_called = record.figures.calls > 0;
                let matters = is_called || record.verdict.is_some();
                let weight = (
                    matters,
                    record.total_cost_usd,
                    record.tokens_est(),
                    record.loaded_sessions,
                );
                (record.tool.is_some(), Reverse(weight))
            });
            Ok(SortedReport {
                report,
                sort: Sort::default(),
                split_by: None,
                needs_setup: false,
            })
        })
    }
}

/// The whole bill by cause, session, model, project and tool; limit hits.
#[derive(Deserialize, JsonSchema)]
pub struct SessionAnalytics {
    #[serde(flatten)]
    scope: Scope,
    model: Option<String>,
}

impl Tool for SessionAnalytics {
    const NAME: &str = "get_session_analytics";

    fn run(self, call: Call) -> Result<Answer> {
        let filter = Filter {
            model: self.model,
            ..call.scope(self.scope)?
        };
        call.answer_about(&filter, summary)
    }
}

/// Sessions, calls, tokens and cost per day, newest first.
#[derive(Deserialize, JsonSchema)]
pub struct UsageTrends {
    #[schemars(extend("default" = 30))]
    days: Option<Within<1, 3_650>>,
    server: Option<String>,
}

impl Tool for UsageTrends {
    const NAME: &str = "get_usage_trends";

    fn run(self, call: Call) -> Result<Answer> {
        let mut filter = call.period(Period::Month);
        filter.server = call.server(self.server);
        if let Some(Within(days)) = self.days {
            filter.window = Window::last_days(days, filter.now);
        }
        call.answer_about(&filter, |history, filter| {
            let mut trends = trends::trends(history, filter, Step::Day)?;
            trends.periods.reverse();
            Ok(trends)
        })
    }
}

/// Cost, context size and costliest calls of this session, or of session id.
#[derive(Deserialize, JsonSchema)]
pub struct SessionStats {
    id: Option<String>,
}

impl Tool for SessionStats {
    const NAME: &str = "get_session_stats";

    fn run(self, call: Call) -> Result<Answer> {
        let (anywhere, settings, caller) = (call.period(Period::All), call.settings, call.caller);
        let catalog = Catalog::load(&settings.env.config_dir)?;
        call.answer(|history| {
            let filter = match self.id {
                Some(_) => anywhere,
                None => session::current(history, &anywhere, settings, caller)?,
            };
            let mut answer =
                answers::session::session(history, &filter, &catalog, self.id.as_deref())?;
            if let Some(session) = &mut answer.session {
                // A long list loses its end, which for these would be the session's latest part.
                let context = &mut session.stats.context;
                context.thin_out(CONTEXT_POINTS);
                context.points.reverse();
                context.marks.reverse();
            }
            Ok(answer)
        })
    }
}

/// Latency and error rate per tool, slowest first. Includes waits for permission.
#[derive(Deserialize, JsonSchema)]
pub struct AnalyzePerf {
    #[schemars(extend("default" = "session"))]
    window: Option<PerfWindow>,
    tool: Option<String>,
    #[schemars(extend("default" = DEFAULT_TOP))]
    top: Option<Within<1, 1_000>>,
}

const DEFAULT_TOP: u32 = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PerfWindow {
    Session,
    #[serde(rename = "1h")]
    Hour,
    #[serde(rename = "24h")]
    Day,
    #[serde(rename = "7d")]
    Week,
    All,
}

impl Tool for AnalyzePerf {
    const NAME: &str = "analyze_perf";

    fn run(self, call: Call) -> Result<Answer> {
        let (all, settings, caller) = (call.period(Period::All), call.settings, call.caller);
        let last_hours = |hours: i64| {
            let mut filter = all.clone();
            filter.window.since = Some(all.now.plus_ms(-hours * HOUR_MS));
            filter
        };
        let answer = call.answer(|history| {
            let filter = match self.window.unwrap_or(PerfWindow::Session) {
                PerfWindow::Session => session::current(history, &all, settings, caller)?,
                PerfWindow::Hour => last_hours(1),
                PerfWindow::Day => last_hours(24),
                PerfWindow::Week => last_hours(7 * 24),
                PerfWindow::All => all.clone(),
            };
            perf(history, &filter, self.tool.as_deref())
        })?;
        let most_items = Some(self.top.map_or(DEFAULT_TOP, |top| top.0) as usize);
        Ok(Answer {
            most_items,
            ..answer
        })
    }
}

/// One SQLite SELECT (200 rows, 5 s) over tool_calls, responses, sessions, server_loads,
/// configured_servers. PRAGMA table_info(x) gives columns.
#[derive(Deserialize, JsonSchema)]
pub struct QueryUsage {
    sql: String,
}

impl Tool for QueryUsage {
    const NAME: &str = "query_usage";

    fn run(self, call: Call) -> Result<Answer> {
        let (cancellation, index) = (call.cancellation.clone(), call.index()?);
        let result = query::limited(index.history, &self.sql, QUERY_LIMITS, cancellation)?;
        Answer::of(&result, index.warnings)
    }
}
