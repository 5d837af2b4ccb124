use crate::{
    db::export::Exported,
    render::{
        Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;

impl View for Exported {
    fn page(&self, _: Time) -> Page {
        let mut page = Page::new(format!("Exported to {}", self.folder));
        let numbers = ["ROWS", "FILES WRITTEN", "UNCHANGED", "REMOVED"].map(Column::number);
        let mut table = Table::new([Column::text("TABLE")].into_iter().chain(numbers));
        for exported in &self.tables {
            table.row([
                exported.table.into(),
                units::count(exported.rows),
                units::count(exported.files_written),
                units::count(exported.files_unchanged),
                units::count(exported.files_removed),
            ]);
        }
        page.table(table);
        let kept = self.tables.iter().map(|table| table.rows_kept).sum();
        if kept > 0 {
            page.note(format!(
                "Kept {} from earlier exports that this database lacks.",
                units::counted(kept, "row")
            ));
        }
        page.note(match self.anonymized {
            true => "Paths, projects, machine names and private model names are keyed hashes. Server and tool names are not.",
            false => "The files hold paths, projects and machine names; --anonymize hashes them.",
        });
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.tables)
    }
}
