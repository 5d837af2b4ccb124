//! The server names in Claw Code's settings files. It has no way to switch one off.

use super::FOLDER;
use crate::{
    clients::config_file::{Config, Source, defined},
    model::Client,
    settings::Settings,
};
use std::path::{Path, PathBuf};

const OLD_FILE: &str = ".claw.json";
const FILE: &str = "settings.json";

pub fn read_config(settings: &Settings, config: &mut Config) {
    for file in user_files(settings) {
        read_file(&file, "", config);
    }
}

pub fn read_project_config(settings: &Settings, project: &str, config: &mut Config) {
    let folder = Path::new(project).join(FOLDER);
    let files = [
        folder.with_file_name(OLD_FILE),
        folder.join(FILE),
        folder.join("settings.local.json"),
    ];
    for file in files
        .iter()
        .filter(|file| !user_files(settings).contains(file))
    {
        read_file(file, project, config);
    }
}

fn user_files(settings: &Settings) -> [PathBuf; 2] {
    [
        settings.claw_dir.with_file_name(OLD_FILE),
        settings.claw_dir.join(FILE),
    ]
}

fn read_file(file: &Path, project: &str, config: &mut Config) {
    if let Some(settings) = config.load_json(file) {
        Source::new(Client::Claw, file, project).add(defined(&settings), false, config);
    }
}
