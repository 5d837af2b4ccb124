//! Imports between modules point one way, as docs/architecture.md says.

use std::{fs, path::Path};

/// A module may import only from earlier layers.
const LAYERS: [&[&str]; 12] = [
    &["files"],
    &["time", "text"],
    &["model"],
    &["cost"],
    &["settings"],
    &["clients", "db"],
    &["sync"],
    &["usage", "project", "advice", "apply"],
    &["answers"],
    &["render"],
    &["mcp"],
    &["cli"],
];

fn layer(module: &str) -> usize {
    let found = LAYERS.iter().position(|layer| layer.contains(&module));
    found.unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

/// The modules named by what follows a `crate::`: one path, or a list of them in braces.
fn modules(after_crate: &str) -> Vec<&str> {
    let name = |at: usize| {
        after_crate[at..]
            .trim_start()
            .split(|c: char| !c.is_alphabetic())
            .next()
    };
    let (mut starts, mut depth) = (vec![0], 0);
    for (at, c) in after_crate.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        match (depth, c) {
            (0, _) => break,
            (1, '{' | ',') => starts.push(at + 1),
            _ => {}
        }
    }
    starts
        .into_iter()
        .filter_map(name)
        .filter(|name| !name.is_empty())
        .collect()
}

#[test]
fn no_import_points_back() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut imports = 0;
    for entry in ignore::Walk::new(&src).map(Result::unwrap) {
        let path = entry.path().strip_prefix(&src).unwrap();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let module = path.with_extension("");
        let own = module.iter().next().unwrap().to_str().unwrap();
        let code = fs::read_to_string(entry.path()).unwrap();
        for used in code.split("crate::").skip(1).flat_map(modules) {
            imports += 1;
            assert!(
                used == own
                    || layer(used) == layer("usage") && layer(own) == layer("usage")
                    || layer(used) < layer(own),
                "{} imports `{used}`",
                path.display()
            );
        }
    }
    assert!(imports > 100, "only {imports} imports were found");
}
