//! The server names in Claw Code's settings files. It has no way to switch one off.

use super::{FOLDER, ID, SESSIONS, home};
use crate::{
    clients::config::{Config, KnownProjects, Source, defined},
    environment::Environment,
    model::ConfigState,
};
use std::{collections::BTreeSet, path::Path};

const OLD_FILE: &str = ".claw.json";
const FILE: &str = "settings.json";

/// Claw Code keeps no list of its projects, so any folder that another client knows may be one.
pub fn read(env: &Environment, projects: &KnownProjects, config: &mut Config) {
    let home = home(env);
    let user_files = [home.with_file_name(OLD_FILE), home.join(FILE)];
    user_files
        .iter()
        .for_each(|file| read_file(file, "", config));
    let here = env.current_dir.to_string_lossy();
    for project in projects
        .all
        .iter()
        .map(String::as_str)
        .chain([&*here])
        .collect::<BTreeSet<_>>()
    {
        let folder = Path::new(project).join(FOLDER);
        // A path of another system would be looked up in the current directory.
        if folder.is_absolute() && folder.is_dir() && folder != home {
            let files = [
                folder.with_file_name(OLD_FILE),
                folder.join(FILE),
                folder.join("settings.local.json"),
            ];
            files
                .iter()
                .filter(|file| !user_files.contains(file))
                .for_each(|file| read_file(file, project, config));
            config.project_roots.push((ID, folder.join(SESSIONS)));
        }
    }
}

fn read_file(file: &Path, project: &str, config: &mut Config) {
    if let Some(settings) = config.load_json(file) {
        Source::new(ID, file, project).add(defined(&settings), ConfigState::Defined, config);
    }
}
