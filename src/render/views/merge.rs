use crate::{
    db::merge::Merged,
    render::{
        Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;

impl View for Merged {
    fn page(&self, _: Time) -> Page {
        let merged = units::counted(self.databases.len() as u64, "database");
        let mut page = Page::new(format!("Merged {merged}"));
        let mut table = Table::new([
            Column::name("DATABASE"),
            Column::name("MACHINE"),
            Column::number("NEW SESSIONS"),
            Column::number("NEW CALLS"),
            Column::number("NEW RESPONSES").optional(1),
        ]);
        for database in &self.databases {
            table.row([
                database.path.as_str().into(),
                match database.is_own {
                    true => "(this one)".into(),
                    false => units::text(database.machine.as_ref()),
                },
                units::count(database.new_sessions),
                units::count(database.new_calls),
                units::count(database.new_responses),
            ]);
        }
        page.table(table);
        let pruned = self
            .databases
            .iter()
            .map(|database| database.pruned_sessions)
            .sum();
        if pruned > 0 {
            page.note(format!(
                "Left out all or part of {}, because that history was pruned here.",
                units::counted(pruned, "session")
            ));
        }
        for database in &self.databases {
            if database.sessions_pruned_there > 0 {
                page.note(format!(
                    "{} has pruned {} that this database had already. They stay until you prune here too.",
                    database.path,
                    units::counted(database.sessions_pruned_there, "session")
                ));
            }
            if !database.damaged_tables.is_empty() {
                page.note(format!(
                    "Could not read all of {} in {}. A sync restores what the transcripts still hold.",
                    database.damaged_tables.join(", "),
                    database.path
                ));
            }
            if let Some(path) = &database.kept_as {
                page.note(format!("The damaged file is kept as {path}."));
            }
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.databases)
    }
}
