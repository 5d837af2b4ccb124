use super::{
    bill_notes, none_found, price_notes,
    summary::bill_facts,
    to_server, tool_notes, tool_table,
    waste::{explain, findings_table},
};
use crate::{
    answers::session::{Session, SessionAnswer},
    render::{
        Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
    usage::{ToolUse, session::CostlyCall},
};
use anyhow::Result;

impl View for SessionAnswer {
    fn page(&self, _: Time) -> Page {
        let Some(Session {
            stats: session,
            findings,
        }) = &self.session
        else {
            let mut page = Page::new("Session");
            page.paragraph(none_found("sessions", self.window));
            return page;
        };
        let mut page = Page::new(format!("Session {}", session.id));
        let about = [
            ("Project", units::text(session.project.as_ref())),
            ("Client", session.client.to_string().into()),
            ("Started", units::minute(session.started_at)),
            ("Last active", units::minute(session.ended_at)),
            (
                "Tool calls",
                format!("{}{}", units::count(session.calls), to_server(&self.server)).into(),
            ),
            ("Subagents", units::count(session.subagents)),
            ("Context tokens", units::tokens(session.context_tokens)),
        ];
        page.facts(about.into_iter().chain(bill_facts(&session.bill)));
        super::causes::explain_bill(&mut page, &session.explanation);
        page.section("Tools", tool_table(&session.tools));
        page.section("Costliest calls", costliest(&session.costliest_calls));
        page.section("Waste", findings_table(findings));
        for finding in findings {
            explain(&mut page, finding);
        }
        if session.is_time_approximate {
            page.note("Times are approximate: this client logs only when each prompt was sent.");
        }
        bill_notes(&mut page, &self.server);
        tool_notes(&mut page, &session.all_tools);
        price_notes(&mut page, &session.pricing);
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(self.session.iter().flat_map(|session| &session.stats.tools))?
            .or_header_of(ToolUse::default())
    }
}

fn costliest(calls: &[CostlyCall]) -> Table {
    let mut table = Table::new([
        Column::name("CALL"),
        Column::text("AT").optional(2),
        Column::number("TOKENS"),
        Column::number("CARRIED").optional(1),
        Column::number("COST"),
    ]);
    for call in calls {
        let name = format!(
            "{} {}",
            units::tool(&call.name),
            call.target.as_deref().unwrap_or_default()
        );
        table.row([
            name.trim_end().into(),
            units::minute(call.called_at),
            units::tokens(call.input_tokens + call.result_tokens),
            units::tokens(call.carried_tokens),
            units::usd(call.cost_usd),
        ]);
    }
    table
}
