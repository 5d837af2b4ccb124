use crate::{
    project::{
        catalog::Priority,
        coverage::{Coverage, Dependency, Kind, State, Tooling},
        manifest::Ecosystem,
    },
    render::{
        Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;

const NAMES_SHOWN: usize = 30;

impl View for Coverage {
    fn page(&self, now: Time) -> Page {
        let mut page = Page::new(format!(
            "Coverage of {}, {}",
            self.project,
            units::window(self.window, now)
        ));
        if self.manifests.is_empty() {
            page.paragraph(match self.problems.is_empty() {
                true => "No package.json, composer.json, requirements.txt, pyproject.toml, go.mod, Gemfile or \
                         Cargo.toml here. Name a project with --project.",
                false => "No manifest could be read.",
            });
            return page;
        }
        let counts: Vec<_> = self
            .counts
            .iter()
            .map(|(state, count)| format!("{} {state}", units::count(*count)))
            .collect();
        let tooling = match self.coverage {
            Some(share) => format!(
                "{} of the technologies of high or medium priority ({})",
                units::percent(share),
                self.technologies
            ),
            None => "no known technology of high or medium priority".to_owned(),
        };
        page.facts([
            ("Manifests", units::count(self.manifests.len() as u64)),
            ("Dependencies", counts.join(", ").into()),
            ("With tooling", tooling.into()),
        ]);

        let (unknown, known): (Vec<_>, Vec<_>) = self
            .dependencies
            .iter()
            .partition(|it| it.state == State::Unknown);
        let (minor, notable): (Vec<_>, Vec<_>) = known
            .into_iter()
            .partition(|it| it.priority == Some(Priority::Low) && it.state > State::Idle);
        page.table(table(&notable));
        list(
            &mut page,
            "Low priority, with no tooling of their own",
            &minor,
        );
        list(&mut page, "Not in the catalog", &unknown);
        page.note(
            "Servers and skills are matched by name, against a model-labelled catalog that catalog.toml extends. \
             A gap is not advice to install: a server costs tokens in every session.",
        );
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.dependencies)?.or_header_of(Dependency::unknown(Ecosystem::Npm, ""))
    }

    fn warnings(&self) -> Vec<String> {
        self.problems
            .iter()
            .map(|problem| format!("{problem}; its dependencies are left out"))
            .collect()
    }
}

/// A line for each technology, named after its first package.
fn table(dependencies: &[&Dependency]) -> Table {
    let mut table = Table::new([
        Column::name("PACKAGE"),
        Column::text("STATE"),
        Column::text("PRIORITY"),
        Column::text("CATEGORY").optional(1),
        Column::text("ECOSYSTEM").optional(2),
        Column::name("TOOLING"),
    ]);
    for packages in
        dependencies.chunk_by(|a, b| a.technology == b.technology && a.ecosystem == b.ecosystem)
    {
        let first = packages[0];
        let more = if packages.len() > 1 {
            format!(" +{}", packages.len() - 1)
        } else {
            String::new()
        };
        let tooling: Vec<_> = first.tooling.iter().map(evidence).collect();
        table.row([
            format!("{}{more}", first.name).into(),
            first.state.to_string().into(),
            units::text(first.priority),
            units::text(first.category.as_ref()),
            first.ecosystem.to_string().into(),
            tooling.join(", ").into(),
        ]);
    }
    table
}

fn evidence(tooling: &Tooling) -> String {
    let kind = if tooling.kind == Kind::Skill {
        " skill"
    } else {
        ""
    };
    match tooling.calls {
        0 => format!("{}{kind}", tooling.label),
        calls => format!(
            "{}{kind} ({})",
            tooling.label,
            units::counted(calls, "call")
        ),
    }
}

fn list(page: &mut Page, title: &str, dependencies: &[&Dependency]) {
    if dependencies.is_empty() {
        return;
    }
    let names: Vec<_> = dependencies
        .iter()
        .take(NAMES_SHOWN)
        .map(|it| it.name.as_str())
        .collect();
    page.heading(format!("{title} ({})", dependencies.len()));
    page.paragraph(match dependencies.len() - names.len() {
        0 => names.join(", "),
        more => format!(
            "{} and {more} more, which --format json lists",
            names.join(", ")
        ),
    });
}
