//! The eleven scenarios. Each produces both texts for one query, or declines the query.

use super::{
    Sample, Target,
    corpus::{File, parsed, words},
    texts::{Place, grep, listing, whole_files},
};
use crate::project::outline::{ReferenceKind, SymbolKind};
use serde_json::{Value, json};
use std::collections::BTreeSet;

#[derive(Hash, PartialEq, Eq)]
pub struct Texts {
    pub baseline: String,
    pub compact: String,
}

pub struct Scenario {
    pub name: &'static str,
    pub compares: &'static str,
    pub symbols_per_query: usize,
    pub produce: fn(&Sample, &[Target]) -> Option<Texts>,
}

const fn scenario(
    name: &'static str,
    compares: &'static str,
    symbols_per_query: usize,
    produce: fn(&Sample, &[Target]) -> Option<Texts>,
) -> Scenario {
    Scenario {
        name,
        compares,
        symbols_per_query,
        produce,
    }
}

pub const SCENARIOS: [Scenario; 11] = [
    scenario("symbol_lookup", "the file → the symbol", 1, symbol_lookup),
    scenario(
        "file_exploration",
        "the file → its outline",
        1,
        file_exploration,
    ),
    scenario(
        "search",
        "matches with context → matching definitions",
        1,
        search,
    ),
    scenario(
        "find_usages",
        "word matches with context → a line per use",
        1,
        find_usages,
    ),
    scenario(
        "context_bundle",
        "3 symbols' files → the symbols and imports",
        3,
        context_bundle,
    ),
    scenario(
        "batch_overhead",
        "3 calls → 1 call for the same symbols",
        3,
        batch_overhead,
    ),
    scenario(
        "impact_analysis",
        "referring files → referring signatures",
        1,
        impact_analysis,
    ),
    scenario(
        "call_graph",
        "caller and callee files → their signatures",
        1,
        call_graph,
    ),
    scenario(
        "type_hierarchy",
        "implementing files → their declarations",
        1,
        type_hierarchy,
    ),
    scenario(
        "tests_for",
        "test files that name it → those tests",
        1,
        tests_for,
    ),
    scenario(
        "composite_task",
        "related files → the symbol and related signatures",
        1,
        composite_task,
    ),
];

fn symbol_lookup(_: &Sample, targets: &[Target]) -> Option<Texts> {
    files_against(&[targets[0].place()], Place::body)
}

fn file_exploration(_: &Sample, targets: &[Target]) -> Option<Texts> {
    files_against(&[targets[0].place()], |place| place.file.outline().render())
}

fn search(sample: &Sample, targets: &[Target]) -> Option<Texts> {
    let query = targets[0].symbol.name.as_str();
    // The word index turns common names away without a pass over the text.
    sample.corpus.files_with_word(query)?;
    let files = parsed(
        sample
            .corpus
            .few_files(|file| file.source.text.contains(query))?,
    );
    Some(Texts {
        baseline: grep(&files, |line| line.contains(query)),
        compact: listing(
            &definitions(&files, |name| name.contains(query)),
            Place::signature,
        ),
    })
}

fn find_usages(sample: &Sample, targets: &[Target]) -> Option<Texts> {
    let name = targets[0].symbol.name.as_str();
    let files = sample.corpus.files_with_word(name)?;
    let uses = references(files.clone(), name, None);
    (!uses.is_empty()).then(|| Texts {
        baseline: grep(&files, |line| words(line).any(|word| word == name)),
        compact: listing(&uses, Place::line_text),
    })
}

fn context_bundle(_: &Sample, targets: &[Target]) -> Option<Texts> {
    let places: Vec<Place> = targets.iter().map(Target::place).collect();
    let imports = |Place { file, .. }: &Place| {
        file.outline()
            .imports
            .iter()
            .map(|bytes| file.source.text[bytes.clone()].to_owned() + "\n")
            .collect()
    };
    Some(Texts {
        baseline: whole_files(&places),
        compact: listing(&places, imports) + &listing(&places, Place::body),
    })
}

fn batch_overhead(_: &Sample, targets: &[Target]) -> Option<Texts> {
    let call = |targets: &[Target]| {
        let symbols: Vec<Value> = targets
            .iter()
            .map(|it| json!({"path": it.file.name, "name": it.symbol.name}))
            .collect();
        let content: String = targets
            .iter()
            .map(|it| listing(&[it.place()], Place::body))
            .collect();
        let request =
            json!({"type": "tool_use", "name": "get_symbols", "input": {"symbols": symbols}});
        format!(
            "{request}{}",
            json!({"type": "tool_result", "content": content})
        )
    };
    Some(Texts {
        baseline: targets.chunks(1).map(call).collect(),
        compact: call(targets),
    })
}

fn impact_analysis(sample: &Sample, targets: &[Target]) -> Option<Texts> {
    let Target { file, symbol } = targets[0];
    let mut files = sample.corpus.files_with_word(&symbol.name)?;
    files.retain(|other| other.name != file.name);
    files_against(&references(files, &symbol.name, None), Place::signature)
}

fn call_graph(sample: &Sample, targets: &[Target]) -> Option<Texts> {
    let target = targets
        .first()
        .filter(|it| it.symbol.kind == SymbolKind::Function)?;
    files_against(
        &neighbours(sample, target, Some(ReferenceKind::Call))?,
        Place::signature,
    )
}

fn type_hierarchy(sample: &Sample, targets: &[Target]) -> Option<Texts> {
    let symbol = targets[0].symbol;
    if symbol.kind != SymbolKind::Type || !sample.implemented.contains(symbol.name.as_str()) {
        return None;
    }
    let files = sample.corpus.files_with_word(&symbol.name)?;
    let mut places = references(files, &symbol.name, Some(ReferenceKind::Implementation));
    // Rust's tags take a type's own `impl` block for an implementation of it.
    places.retain(|place| place.symbol.is_none_or(|it| it.name != symbol.name));
    files_against(&places, Place::signature)
}

fn tests_for(sample: &Sample, targets: &[Target]) -> Option<Texts> {
    let in_tests = |place: &Place| {
        place
            .file
            .tests_start()
            .is_some_and(|start| place.line >= start)
    };
    let target = targets.first().filter(|it| !in_tests(&it.place()))?;
    let mut files = sample.corpus.files_with_word(&target.symbol.name)?;
    files.retain(|file| file.tests_start().is_some());
    let mut uses = references(files, &target.symbol.name, None);
    uses.retain(|place| {
        in_tests(place)
            && place
                .symbol
                .is_some_and(|it| matches!(it.kind, SymbolKind::Function | SymbolKind::Test))
    });
    files_against(&uses, Place::body)
}

fn composite_task(sample: &Sample, targets: &[Target]) -> Option<Texts> {
    let own = [targets[0].place()];
    let related = neighbours(sample, &targets[0], None)?;
    (!related.is_empty()).then(|| Texts {
        baseline: whole_files(&[&own, related.as_slice()].concat()),
        compact: listing(&own, Place::body) + &listing(&related, Place::signature),
    })
}

/// The files of some places against one text per place.
fn files_against<'a>(places: &[Place<'a>], text: impl Fn(&Place<'a>) -> String) -> Option<Texts> {
    (!places.is_empty()).then(|| Texts {
        baseline: whole_files(places),
        compact: listing(places, text),
    })
}

fn definitions<'a>(files: &[&'a File], wanted: impl Fn(&str) -> bool) -> Vec<Place<'a>> {
    let symbols = files.iter().flat_map(|file| {
        file.outline()
            .symbols
            .iter()
            .map(move |symbol| (*file, symbol))
    });
    symbols
        .filter(|(_, symbol)| wanted(&symbol.name))
        .map(|(file, symbol)| Place::of(file, symbol))
        .collect()
}

fn references<'a>(files: Vec<&'a File>, name: &str, kind: Option<ReferenceKind>) -> Vec<Place<'a>> {
    let mut places = Vec::new();
    for file in parsed(files) {
        for reference in &file.outline().references {
            if kind.is_none_or(|kind| kind == reference.kind) && file.name_of(reference) == name {
                places.push(Place::at(file, file.source.line_at(reference.bytes.start)));
            }
        }
    }
    places
}

/// What refers to the target in the given way, and the definitions of what the target calls.
fn neighbours<'a>(
    sample: &Sample<'a>,
    target: &Target<'a>,
    kind: Option<ReferenceKind>,
) -> Option<Vec<Place<'a>>> {
    let Target { file, symbol } = *target;
    let mut places = references(
        sample.corpus.files_with_word(&symbol.name)?,
        &symbol.name,
        kind,
    );
    let calls = file
        .outline()
        .references
        .iter()
        .filter(|it| it.kind == ReferenceKind::Call && symbol.bytes.contains(&it.bytes.start));
    for callee in calls
        .map(|call| file.name_of(call))
        .collect::<BTreeSet<_>>()
    {
        let files = parsed(sample.corpus.files_with_word(callee).unwrap_or_default());
        places.extend(definitions(&files, |name| name == callee));
    }
    Some(places)
}
