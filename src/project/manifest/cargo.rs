//! `Cargo.toml`.

use super::{Declared, SyntaxError, entries, parse_toml, string_at};

const SECTIONS: [(&str, bool); 3] = [
    ("dependencies", false),
    ("dev-dependencies", true),
    ("build-dependencies", true),
];

pub fn parse(text: &str) -> Result<Declared, SyntaxError> {
    let root = parse_toml(text)?;
    let mut declared = Declared {
        name: string_at(&root, "package.name"),
        ..Declared::default()
    };
    let targets = entries(&root, "target").map(|(_, target)| target);
    for scope in [&root]
        .into_iter()
        .chain(root.get("workspace"))
        .chain(targets)
    {
        for (section, dev) in SECTIONS {
            for (key, detail) in entries(scope, section) {
                // An inherited dependency is counted at the workspace, which knows its real name.
                if detail.get("path").is_none() && detail.get("workspace").is_none() {
                    declared.depend_on(string_at(detail, "package").as_ref().unwrap_or(key), dev);
                }
            }
        }
    }
    Ok(declared)
}
