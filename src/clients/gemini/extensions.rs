//! Extensions, which define servers of their own and can be off in some folders.

use crate::{
    clients::{
        Config,
        json_file::{JsonFile, strings},
    },
    model::{ConfigScope, paths},
};
use std::path::Path;

const MANIFEST: &str = "gemini-extension.json";

pub struct Extension {
    pub manifest: JsonFile,
    /// Folders, with `!` before one in which it is off and `*` after one that includes those below.
    rules: Vec<String>,
}

/// Those that are installed, and the file that switches them.
pub fn load(home: &Path, config: &mut Config) -> (Vec<Extension>, Option<JsonFile>) {
    let folder = home.join("extensions");
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut installed: Vec<_> = entries.map(|entry| entry.path()).collect();
    installed.sort();
    let enablement = folder.join("extension-enablement.json");
    let enablement = JsonFile::load(enablement, ConfigScope::User, config);
    let load = |folder: &Path| {
        let manifest = JsonFile::load(folder.join(MANIFEST), ConfigScope::Plugin, config);
        let manifest = manifest.or_else(|| linked(folder, config))?;
        let name = manifest.json["name"].as_str().unwrap_or_default();
        let rules = (enablement.iter()).flat_map(|file| strings(&file.json[name]["overrides"]));
        let rules = rules.map(str::to_owned).collect();
        Some(Extension { manifest, rules })
    };
    let extensions = installed.iter().map(|it| &**it).filter_map(load).collect();
    (extensions, enablement)
}

/// `gemini extensions link` leaves only a note of where the extension is.
fn linked(folder: &Path, config: &mut Config) -> Option<JsonFile> {
    let note = folder.join(".gemini-extension-install.json");
    let note = JsonFile::load(note, ConfigScope::Plugin, config)?.json;
    let source = note["source"].as_str().filter(|_| note["type"] == "link")?;
    JsonFile::load(
        folder.join(source).join(MANIFEST),
        ConfigScope::Plugin,
        config,
    )
}

impl Extension {
    /// The last rule that matches decides.
    pub fn is_on_in(&self, folder: &str) -> bool {
        let folder = format!("/{}/", paths::normalise(folder).trim_matches('/'));
        let matches = |rule: &&String| {
            let path = rule.trim_start_matches('!');
            (path.strip_suffix('*')).map_or(path == folder, |above| folder.starts_with(above))
        };
        let rule = self.rules.iter().rfind(matches);
        rule.is_none_or(|rule| !rule.starts_with('!'))
    }
}
