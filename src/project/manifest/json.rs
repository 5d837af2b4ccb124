//! `package.json` and `composer.json`.

use serde_json::Value;

use super::{Declared, SyntaxError};

const NPM_SECTIONS: [(&str, bool); 4] = [
    ("dependencies", false),
    ("peerDependencies", false),
    ("optionalDependencies", false),
    ("devDependencies", true),
];
const LOCAL_PROTOCOLS: [&str; 3] = ["workspace:", "file:", "link:"];

pub fn parse_npm(text: &str) -> Result<Declared, SyntaxError> {
    let (root, mut declared) = parse(text)?;
    for (section, dev) in NPM_SECTIONS {
        for (key, version) in entries(&root, section) {
            let version = version.as_str().unwrap_or_default();
            let name = alias_target(version).unwrap_or(key);
            let local = LOCAL_PROTOCOLS
                .iter()
                .any(|protocol| version.starts_with(protocol));
            // Type declarations only accompany a package that is listed in its own right.
            if !local && !name.starts_with("@types/") {
                declared.depend_on(name, dev);
            }
        }
    }
    Ok(declared)
}

pub fn parse_composer(text: &str) -> Result<Declared, SyntaxError> {
    let (root, mut declared) = parse(text)?;
    for (section, dev) in [("require", false), ("require-dev", true)] {
        // A name without a vendor (`php`, `ext-json`) is the platform.
        for (name, _) in entries(&root, section).filter(|(name, _)| name.contains('/')) {
            declared.depend_on(name, dev);
        }
    }
    Ok(declared)
}

fn parse(text: &str) -> Result<(Value, Declared), SyntaxError> {
    let root: Value = serde_json::from_str(text).map_err(|error| SyntaxError {
        line: error.line(),
        reason: "not valid JSON",
    })?;
    if !root.is_object() {
        return Err(SyntaxError {
            line: 1,
            reason: "not a JSON object",
        });
    }
    let declared = Declared {
        name: root["name"].as_str().map(str::to_owned),
        scripts: entries(&root, "scripts")
            .map(|(name, _)| name.clone())
            .collect(),
        ..Declared::default()
    };
    Ok((root, declared))
}

fn entries<'a>(root: &'a Value, key: &str) -> impl Iterator<Item = (&'a String, &'a Value)> {
    root[key].as_object().into_iter().flatten()
}

/// The package behind a version such as `npm:@scope/name@^2`.
fn alias_target(version: &str) -> Option<&str> {
    let target = version.strip_prefix("npm:")?;
    Some(
        target
            .rfind('@')
            .filter(|at| *at > 0)
            .map_or(target, |at| &target[..at]),
    )
}
