use super::{
    bill_notes,
    causes::{cause_shares, cause_table, rebuild_costs, unlogged},
    context::{self, call_label},
    limits, none_found,
    summary::{bill_facts, tool_costs},
    to_server, tool_table,
    waste::{self, explain, findings_table},
};
use crate::{
    answers::session::{Session, SessionAnswer},
    clients,
    render::{
        Room, Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
    usage::{ToolUse, session::SessionStats},
};
use anyhow::Result;

const APPROXIMATE: &str = "Times are approximate: this client logs only when each prompt was sent.";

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
        ];
        page.facts(about.into_iter().chain(bill_facts(&session.bill)));
        context::draw(&mut page, session, Room::WHOLE);
        page.section(
            "Where it went",
            cause_table(
                &session.explanation.causes,
                usize::MAX,
                session.bill.is_partial(),
            ),
        );
        limits::explain(&mut page, &session.limit_hits);
        page.section("Tools", tool_table(&session.tools));
        page.section("Costliest calls", costliest(session));
        page.section("Waste", findings_table(findings));
        for finding in findings {
            explain(&mut page, finding);
        }
        self.close(&mut page, session, Room::WHOLE);
        page
    }

    fn brief_page(&self, _: Time, room: Room) -> Option<Page> {
        let Session {
            stats: session,
            findings,
        } = self.session.as_ref()?;
        let mut page = Page::new(format!(
            "Session {} in {}, {}: {}, {}{}",
            units::session_id(&session.id),
            units::project(session.project.as_deref()),
            clients::label(&session.client),
            units::usd_so_far(session.bill.cost_usd, session.bill.is_partial()),
            units::counted(session.calls, "tool call"),
            to_server(&self.server),
        ));
        context::draw(&mut page, session, room);
        let mut findings = Vec::from_iter(findings);
        findings.sort_by_key(|one| std::cmp::Reverse(one.waste.cost_usd));
        let waste = findings
            .iter()
            .map(|one| format!("{} {}", one.rule, waste::cost(&one.waste)));
        page.rankings([
            ("Causes", cause_shares(&session.explanation.causes)),
            ("Rebuilds", rebuild_costs(&session.explanation)),
            ("Tools", tool_costs(&session.tools)),
            ("Waste", waste.collect()),
        ]);
        let hits = &session.limit_hits;
        page.table(limits::table(room.first(hits, 0, 4), false).out_of(hits.len()));
        self.close(&mut page, session, room);
        Some(page)
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(self.session.iter().flat_map(|session| &session.stats.tools))?
            .or_header_of(ToolUse::default())
    }
}

impl SessionAnswer {
    fn close(&self, page: &mut Page, session: &SessionStats, room: Room) {
        if session.is_time_approximate {
            page.note(APPROXIMATE);
        }
        bill_notes(
            page,
            room,
            &self.server,
            &session.pricing,
            Some(&session.all_tools),
            unlogged(&session.explanation),
        );
        page.next_steps([match room {
            Room::WHOLE => "`mcp-usage optimize` says what to change.".to_owned(),
            _ => "--full has its calls and waste; `mcp-usage optimize` says what to change."
                .to_owned(),
        }]);
    }
}

fn costliest(session: &SessionStats) -> Table {
    let mut table = Table::new([
        Column::name("CALL"),
        Column::text("AT").optional(2),
        Column::number("TOKENS"),
        Column::number("CARRIED").optional(1),
        Column::number("COST"),
    ]);
    for call in &session.costliest_calls {
        table.row([
            call_label(&call.name, call.target.as_deref(), session).into(),
            units::minute(call.called_at),
            units::tokens(call.input_tokens + call.result_tokens),
            units::tokens(call.carried_tokens),
            units::usd(call.cost_usd),
        ]);
    }
    table
}
