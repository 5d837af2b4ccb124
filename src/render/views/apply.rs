//! The results of `apply` and `rollback`.

use crate::{
    apply::{
        Applied, Status,
        edit::{BackupList, BackupSummary, FileRollback, FileStatus, Rollback},
    },
    model::Money,
    render::{
        Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;

const NOTHING_APPLIED: &str = "Nothing has been applied, so there is nothing to roll back.";

impl View for Applied {
    fn page(&self, _: Time) -> Page {
        let mut page = Page::new("");
        for outcome in &self.outcomes {
            let verb = match outcome.status {
                Status::WouldApply => "Would apply",
                Status::Applied => "Applied",
                Status::Skipped => "Skipped",
            };
            page.heading(format!("{verb} {}", outcome.request));
            let edit = &outcome.edit;
            let (Some(file), Some(effect)) = (&edit.file, &edit.effect) else {
                page.paragraph(outcome.reason.clone().unwrap_or_default());
                continue;
            };
            let saving = saving(
                edit.tokens_per_start,
                edit.saving_usd,
                edit.is_saving_partial,
            )
            .map(|saving| format!("Saves about {saving}."));
            let sentences = saving.iter().chain([effect]).chain(&edit.trade_off);
            page.paragraph(Vec::from_iter(sentences.map(String::as_str)).join(" "));
            page.code(edit.diff.clone().unwrap_or_else(|| {
                let entries = edit.adds.iter().map(|entry| format!("\n+ {entry}"));
                format!("{}{}", file.display(), entries.collect::<String>())
            }));
        }
        let is_partial = self.outcomes.iter().any(|one| one.edit.is_saving_partial);
        if self.outcomes.is_empty() {
            page.paragraph(
                "No advice is without a trade-off; `mcp-usage optimize` lists the rest.",
            );
        } else if let Some(saving) =
            saving(self.saving_tokens_per_start, self.saving_usd, is_partial)
                .filter(|_| self.outcomes.len() > 1)
        {
            page.paragraph(format!("Together that is about {saving}."));
        }
        let would_apply = self
            .outcomes
            .iter()
            .any(|outcome| outcome.status == Status::WouldApply);
        page.paragraph(match self.backup_id {
            Some(_) => "New sessions will have the change, and `mcp-usage optimize` will measure it. To undo it:",
            None if would_apply => "Nothing has changed: add --write to make these edits.",
            None => "Nothing has changed.",
        });
        if let Some(id) = self.backup_id {
            page.code(format!("mcp-usage rollback {id}"));
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.outcomes)
    }
}

fn saving(tokens: Option<u64>, usd: Option<Money>, is_partial: bool) -> Option<String> {
    let tokens = tokens
        .filter(|&tokens| tokens > 0)
        .map(|tokens| format!("{} tokens a start", units::tokens(tokens)));
    let usd = usd.filter(|&usd| usd > Money::ZERO).map(|usd| {
        format!(
            "{} in this window",
            units::usd_so_far(Some(usd), is_partial)
        )
    });
    tokens
        .into_iter()
        .chain(usd)
        .reduce(|tokens, usd| format!("{tokens}, or {usd}"))
}

impl View for Rollback {
    fn page(&self, _: Time) -> Page {
        let Some(id) = self.backup_id else {
            return Page::line(NOTHING_APPLIED);
        };
        if self.files.is_empty() {
            return Page::line(format!(
                "Change {id} has nothing left to undo. For an earlier one, see `mcp-usage rollback --list`."
            ));
        }
        let mut page = Page::new(format!("Rollback of change {id}"));
        page.facts(self.files.iter().map(|file| {
            let (label, detail) = match file.status {
                FileStatus::Restored => ("Restored", String::new()),
                FileStatus::Removed => ("Removed", ", which the change had created".to_owned()),
                FileStatus::EditUndone => ("Undone", ", keeping the changes made since".to_owned()),
                FileStatus::Unchanged => ("Left", ", which does not hold the edit".to_owned()),
                FileStatus::Refused => (
                    "Refused",
                    format!(": {}", file.reason.as_deref().unwrap_or_default()),
                ),
            };
            (label, format!("{}{detail}", file.path.display()).into())
        }));
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.files)?.or_header_of(FileRollback {
            path: Default::default(),
            status: FileStatus::Unchanged,
            reason: None,
        })
    }
}

impl View for BackupList {
    fn page(&self, _: Time) -> Page {
        if self.backups.is_empty() {
            return Page::line(NOTHING_APPLIED);
        }
        let mut table = Table::new([
            Column::number("ID"),
            Column::text("APPLIED"),
            Column::text("ROLLED BACK"),
            Column::name("WHAT"),
        ]);
        let minute = |time: &Option<String>| units::minute(time.as_deref().and_then(Time::parse));
        for backup in &self.backups {
            table.row([
                backup.id.to_string().into(),
                minute(&backup.applied_at),
                minute(&backup.rolled_back_at),
                Vec::from_iter(backup.applied.iter().cloned())
                    .join(", ")
                    .into(),
            ]);
        }
        let mut page = Page::new(format!("Backups in {}", self.folder.display()));
        page.table(table);
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.backups)?.or_header_of(BackupSummary::default())
    }
}
