use crate::{
    apply::{
        Status,
        setup::{Setup, Step},
    },
    clients,
    render::{Rows, View, page::Page},
    time::Time,
};
use anyhow::Result;

impl View for Setup {
    fn page(&self, _: Time) -> Page {
        let mut page = Page::new("");
        for step in &self.steps {
            let verb = match step.status {
                Status::WouldApply => "Would add",
                Status::Applied => "Added",
                Status::Skipped => "Skipped",
            };
            page.heading(format!(
                "{verb} the {} of {}",
                step.what,
                clients::label(&step.client)
            ));
            match (&step.reason, &step.file) {
                (None, Some(file)) => page.code(
                    step.adds
                        .iter()
                        .fold(file.display().to_string(), |text, entry| {
                            format!("{text}\n+ {entry}")
                        }),
                ),
                (reason, _) => page.paragraph(reason.clone().unwrap_or_default()),
            }
        }
        if self.steps.is_empty() {
            page.paragraph("No coding agent that runs hooks is installed here.");
        }
        if let Some(copy) = &self.copy {
            let verb = if self.dry_run { "would be" } else { "is" };
            page.paragraph(format!(
                "This program runs from a temporary cache, so a copy {verb} kept at {}.",
                copy.display()
            ));
        }
        page.paragraph(format!(
            "To sync every hour instead, or as well, {}:",
            self.schedule.instruction
        ));
        page.code(self.schedule.text.trim_end());
        let is_planned = |step: &Step| step.status == Status::WouldApply;
        match self.backup_id {
            Some(id) => {
                page.paragraph("New sessions will have the change. To undo it:");
                page.code(format!("mcp-usage rollback {id}"));
            }
            None if self.steps.iter().any(is_planned) => {
                page.paragraph("Nothing has changed: add --write to make these edits.")
            }
            None if self.copy.is_some() && self.dry_run => page.paragraph(
                "Nothing has changed: add --write to make that copy, which the recipe needs.",
            ),
            None => page.paragraph("No config file has changed."),
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.steps)
    }
}
