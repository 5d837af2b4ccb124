use crate::{
    model::size::CHARS_PER_TOKEN,
    project::config_audit::{ConfigAudit, Severity},
    render::{
        Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;
use serde_json::json;

impl View for ConfigAudit {
    fn page(&self, _: Time) -> Page {
        let project = self.project.display();
        if self.files.is_empty() {
            return Page::line(format!(
                "No agent instruction or config file applies to {project}."
            ));
        }
        let (files, findings) = (self.files.len() as u64, self.findings.len() as u64);
        let mut page = Page::new(format!(
            "Agent files of {project}: {}, {}",
            units::counted(files, "file"),
            units::counted(findings, "finding")
        ));
        let mut table = Table::new([
            Column::name("FILE"),
            Column::number("TOKENS"),
            Column::name("READ BY"),
        ]);
        for file in &self.files {
            table.row([
                file.file.as_str().into(),
                units::tokens(file.tokens_est),
                file.clients.join(", ").into(),
            ]);
        }
        page.table(table);
        for group in self.findings.chunk_by(|a, b| a.severity == b.severity) {
            page.heading(match group[0].severity {
                Severity::Error => "Errors",
                Severity::Warning => "Warnings",
                Severity::Info => "For information",
            });
            page.list(
                group
                    .iter()
                    .map(|one| format!("{}:{}: {}; {}", one.file, one.line, one.message, one.fix)),
            );
        }
        page.note(format!(
            "Tokens are estimated at {CHARS_PER_TOKEN} characters each. The model does not read config files."),
        );
        page
    }

    fn rows(&self) -> Result<Rows> {
        let header = json!({"severity": "", "file": "", "line": 0, "category": "", "message": "", "fix": ""});
        Rows::of(&self.findings)?.or_header_of(header)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
