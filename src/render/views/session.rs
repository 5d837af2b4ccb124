use super::{
    none_found,
    optimize::{explain, findings_table},
    price_notes,
    summary::bill_facts,
    tool_notes, tool_table,
};
use crate::{
    analysis::{
        ToolUse,
        session::{CostlyResult, SessionAnswer},
    },
    render::{
        Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::{Time, Window},
};
use anyhow::Result;

impl View for SessionAnswer {
    fn page(&self, _: Time) -> Page {
        let Some(session) = &self.session else {
            let mut page = Page::new("Session");
            page.paragraph(none_found("sessions", Window::default()));
            return page;
        };
        let mut page = Page::new(format!("Session {}", session.id));
        let about = [
            ("Project", units::text(session.project.as_ref())),
            ("Client", session.client.to_string().into()),
            ("Started", units::minute(session.started_at)),
            ("Last active", units::minute(session.ended_at)),
            ("Tool calls", units::count(session.calls)),
            ("Subagents", units::count(session.subagents)),
            ("Context tokens", units::tokens(session.context_tokens)),
        ];
        page.facts(about.into_iter().chain(bill_facts(&session.bill)));
        let tools = session
            .tools
            .iter()
            .map(|tool| (units::tool(&tool.name), &tool.figures));
        page.section("Tools", tool_table("TOOL", tools));
        page.section("Costliest results", costliest(&session.costliest_results));
        page.section("Waste", findings_table(&session.findings));
        for finding in &session.findings {
            explain(&mut page, finding);
        }
        if session.is_time_approximate {
            page.note("Times are approximate: this client logs only when each prompt was sent.");
        }
        tool_notes(&mut page, &session.all_tools);
        price_notes(&mut page, &session.unpriced_models);
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(self.session.iter().flat_map(|session| &session.tools))?
            .or_header_of(ToolUse::default())
    }
}

fn costliest(results: &[CostlyResult]) -> Table {
    let mut table = Table::new([
        Column::name("CALL"),
        Column::text("AT").optional(2),
        Column::number("RESULT TOKENS"),
        Column::number("CARRIED").optional(1),
        Column::number("COST"),
    ]);
    for result in results {
        let call = format!(
            "{} {}",
            units::tool(&result.name),
            result.target.as_deref().unwrap_or_default()
        );
        table.row([
            call.trim_end().into(),
            units::minute(result.called_at),
            units::tokens(result.result_tokens),
            units::tokens(result.carried_tokens),
            units::usd(result.cost_usd),
        ]);
    }
    table
}
