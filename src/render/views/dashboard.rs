use crate::{
    render::{Rows, View, page::Page},
    time::Time,
};
use anyhow::Result;
use std::path::PathBuf;

#[derive(serde::Serialize)]
pub struct Written {
    pub path: PathBuf,
}

impl View for Written {
    fn page(&self, _: Time) -> Page {
        Page::line(format!("Wrote {}", self.path.display()))
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of([self])
    }
}
