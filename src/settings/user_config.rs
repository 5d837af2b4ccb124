//! The optional `config.toml`.

use crate::{cost::PriceEntry, model::names::Aliases, text};
use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use std::{
    collections::BTreeMap,
    io::ErrorKind,
    path::{Path, PathBuf},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserConfig {
    pub machine_name: Option<String>,
    /// Further folders of transcripts.
    pub roots: Vec<PathBuf>,
    pub aliases: Aliases,
    pub prices: BTreeMap<String, PriceEntry>,
}

impl UserConfig {
    pub(super) fn read(config_dir: &Path, home: &Path) -> Result<Self> {
        let file = config_dir.join(super::CONFIG_FILE);
        let text = match text::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.with_context(|| format!("cannot read {}", file.display()))?,
        };
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let line = text::toml_error_line(&text, &error);
            anyhow!(
                "{}, line {line}: {}; correct or remove it",
                file.display(),
                error.message()
            )
        })?;
        for root in &mut config.roots {
            let base = if root.starts_with("~") {
                Path::new("")
            } else {
                config_dir
            };
            *root = super::absolute(&base.join(&root), home)?;
        }
        Ok(config)
    }
}
