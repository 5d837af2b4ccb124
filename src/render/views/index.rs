//! The one-line results of commands that change the index.

use crate::{
    db::{BackedUp, prune::Pruned},
    render::{Rows, View, page::Page, units},
    sync::Synced,
    time::Time,
};
use anyhow::Result;

impl View for Synced {
    fn page(&self, _: Time) -> Page {
        let files = units::counted(self.files_seen as u64, "file");
        let skipped = (self.lines_skipped > 0)
            .then(|| format!(", skipped {}", units::counted(self.lines_skipped, "line")));
        Page::line(match self.files_read {
            _ if self.files_seen == 0 => {
                "No transcripts found. `mcp-usage status` shows where they are looked for."
                    .to_owned()
            }
            0 => format!("Nothing new in {files}."),
            read => format!(
                "Read {} from {} of {files}{}.",
                units::bytes(self.bytes_read),
                units::count(read as u64),
                skipped.unwrap_or_default()
            ),
        })
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of([self])
    }
}

impl View for BackedUp {
    fn page(&self, _: Time) -> Page {
        Page::line(format!(
            "Wrote {} ({}).",
            self.path,
            units::bytes(self.bytes)
        ))
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of([self])
    }
}

impl View for Pruned {
    fn page(&self, _: Time) -> Page {
        let reach = format!(
            "from before {} in {}",
            self.before.local_minute(),
            self.project.as_deref().unwrap_or("all projects")
        );
        let (verb, next) = match self.written {
            true => ("Removed", "No sync or merge will bring them back."),
            false => (
                "Would remove",
                "Nothing has changed: add --write to remove them for good.",
            ),
        };
        let mut page = Page::line(match self.sessions + self.calls + self.responses {
            0 => format!("Nothing to remove {reach}."),
            _ => format!(
                "{verb} {}, {} and {} {reach}. {next}",
                units::counted(self.calls, "tool call"),
                units::counted(self.responses, "response"),
                units::counted(self.sessions, "whole session"),
            ),
        });
        if !self.files.is_empty() {
            page.paragraph(format!(
                "{verb} these copies too: {}.",
                self.files.join(", ")
            ));
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of([self])
    }

    fn warnings(&self) -> Vec<String> {
        let warning = "another program is reading the database, so its file keeps traces of these rows until that program closes it";
        Vec::from_iter(self.has_traces.then(|| warning.to_owned()))
    }
}
