//! The optional `config.toml`.

use super::Aliases;
use crate::{
    cost::prices::{PriceEntry, PriceList},
    environment::Environment,
    files, text,
};
use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    machine_name: Option<String>,
    roots: Vec<PathBuf>,
    aliases: Aliases,
    prices: BTreeMap<String, PriceEntry>,
}

pub struct UserConfig {
    pub machine_name: Option<String>,
    /// Further folders of transcripts.
    pub roots: Vec<PathBuf>,
    pub aliases: Aliases,
    /// The built-in prices, with the user's own on top.
    pub prices: PriceList,
}

impl UserConfig {
    #[cfg(test)]
    pub fn empty() -> Self {
        Self::read(&Environment::at("/nowhere".into())).unwrap()
    }

    pub fn read(env: &Environment) -> Result<Self> {
        let path = env.config_dir.join(super::CONFIG_FILE);
        let text = match text::read(&path) {
            Err(error) if files::is_missing(&error) => String::new(),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let file: File = toml::from_str(&text).map_err(|error| {
            let line = text::toml_error_line(&text, &error);
            anyhow!(
                "{}, line {line}: {}; correct or remove it",
                path.display(),
                error.message()
            )
        })?;
        let root = |root: &PathBuf| match root.starts_with("~") {
            true => env.absolute(root),
            false => env.absolute(&env.config_dir.join(root)),
        };
        Ok(Self {
            machine_name: file.machine_name,
            roots: file.roots.iter().map(root).collect::<Result<_>>()?,
            aliases: file.aliases,
            prices: PriceList::new(&file.prices)?,
        })
    }
}
