use crate::{
    clients,
    render::{
        Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
    usage::status::Status,
};
use anyhow::Result;

impl View for Status {
    fn page(&self, _: Time) -> Page {
        let mut page = Page::new("Index status");
        let size = self
            .database_bytes
            .map_or("not created yet".into(), units::bytes);
        let span = self.history_start.zip(self.history_end);
        let machine_id = self.machine_id.as_ref().map(|id| format!(" ({id})"));
        let machine = format!("{}{}", self.machine, machine_id.unwrap_or_default());
        let span = span.map(|(start, end)| format!("{} to {}", start.local_day(), end.local_day()));
        let tracks = format!(
            "{}, {} skipped",
            units::counted(self.files, "file"),
            units::counted(self.lines_skipped, "line")
        );
        let facts = [
            ("Database", format!("{} ({size})", self.database).into()),
            ("Settings", self.config_file.as_str().into()),
            ("Machine", machine.into()),
            (
                "Last sync",
                self.last_sync.map_or("never".into(), units::minute),
            ),
            ("History", units::text(span)),
            ("Holds", self.holdings().into()),
            ("Tracks", tracks.into()),
            (
                "Clients",
                units::text(
                    self.clients
                        .iter()
                        .map(|one| format!("{} ({})", one.label, units::count(one.sessions)))
                        .reduce(|all, one| format!("{all}, {one}")),
                ),
            ),
            ("Prices as of", self.prices_date.into()),
        ];
        let roots = self.roots.iter().filter_map(|root| {
            // Nobody misses the folders of a client that they do not use.
            let remark = match (&root.client, root.exists) {
                (Some(client), true) => format!(" ({client})"),
                (Some(_), false) => return None,
                (None, true) => String::new(),
                (None, false) => " (not found)".to_owned(),
            };
            Some(("Root", format!("{}{remark}", root.path).into()))
        });
        let absent = self
            .absent_clients()
            .map(|absent| ("Not found", absent.into()));
        page.facts(facts.into_iter().chain(roots).chain(absent));

        let mut skipped = Table::new([
            Column::name("FILE"),
            Column::number("SKIPPED"),
            Column::text("FIRST"),
            Column::number("UNPARSED RESPONSES").optional(1),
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
        if cfg!(windows) || self.needs_setup {
            page.paragraph(
                "`mcp-usage setup` keeps history by itself, with a hook or a scheduler.",
            );
        } else {
            page.paragraph("`mcp-usage setup` syncs when a session ends. To sync every hour, add this line with `crontab -e`:");
            page.code(&self.crontab);
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of([self])
    }

    fn warnings(&self) -> Vec<String> {
        let warning = "the index of keys does not match the rows, so copies may count twice; `mcp-usage sync --full` rebuilds it";
        Vec::from_iter((!self.is_key_index_complete).then(|| warning.to_owned()))
    }
}

impl Status {
    fn holdings(&self) -> String {
        let empty = match self.empty_sessions {
            0 => String::new(),
            empty => format!(" (and {} empty)", units::count(empty)),
        };
        format!(
            "{}{empty}, {}, {}",
            units::counted(self.sessions, "session"),
            units::counted(self.calls, "tool call"),
            units::counted(self.responses, "response")
        )
    }

    /// For each client of which no folder exists, the first that was looked for.
    fn absent_clients(&self) -> impl Iterator<Item = String> {
        clients::ALL
            .iter()
            .map(|client| &client.info().id)
            .filter_map(|client| {
                let mut own = self
                    .roots
                    .iter()
                    .filter(|root| root.client.as_ref() == Some(client));
                let first = own.clone().next()?;
                own.all(|root| !root.exists)
                    .then(|| format!("{} ({client})", first.path))
            })
    }
}
