use crate::{
    analysis::status::Status,
    render::{
        Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;

impl View for Status {
    fn page(&self, _: Time) -> Page {
        let mut page = Page::new("Index status");
        let size = self
            .database_bytes
            .map_or("not created yet".into(), units::bytes);
        let span = self.history_start.zip(self.history_end);
        let holds = [
            (self.sessions, "session"),
            (self.calls, "tool call"),
            (self.responses, "response"),
        ];
        let machine_id = self.machine_id.as_ref().map(|id| format!(" ({id})"));
        let facts =
            [
                ("Database", format!("{} ({size})", self.database).into()),
                ("Settings", self.config_file.as_str().into()),
                (
                    "Machine",
                    format!("{}{}", self.machine, machine_id.unwrap_or_default()).into(),
                ),
                (
                    "Last sync",
                    self.last_sync.map_or("never".into(), units::minute),
                ),
                (
                    "History",
                    units::text(span.map(|(start, end)| {
                        format!("{} to {}", start.local_day(), end.local_day())
                    })),
                ),
                (
                    "Holds",
                    holds
                        .map(|(count, noun)| units::counted(count, noun))
                        .join(", ")
                        .into(),
                ),
                (
                    "Tracks",
                    format!(
                        "{}, {} skipped",
                        units::counted(self.files, "file"),
                        units::counted(self.lines_skipped, "line")
                    )
                    .into(),
                ),
            ];
        let roots = self.roots.iter().map(|root| {
            let absence = if root.exists { "" } else { ", not found" };
            (
                "Root",
                format!("{} ({}{absence})", root.path, root.client).into(),
            )
        });
        page.facts(facts.into_iter().chain(roots));

        let mut skipped = Table::new([
            Column::name("FILE"),
            Column::number("SKIPPED"),
            Column::text("FIRST"),
            Column::number("UNREAD REPLIES").optional(1),
        ]);
        for file in &self.skipped {
            let first = units::text(file.first_skipped.as_ref());
            skipped.row([
                file.path.as_str().into(),
                units::count(file.lines_skipped),
                first,
                units::count(file.unread_replies),
            ]);
        }
        page.section("Lines not understood", skipped);
        page.paragraph("To sync every hour, add this line with `crontab -e`:");
        page.code(&self.crontab);
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of([self])
    }
}
