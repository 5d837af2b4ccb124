//! The machines whose history the database holds, and when each last added to it.

use super::{Filter, History};
use crate::{db::row::row, time::Time};
use anyhow::Result;
use serde::Serialize;

row! {
    #[derive(Default, Serialize)]
    pub struct Machine {
        pub id: String,
        pub name: String,
        /// The time of its latest record, in the window or not.
        pub last_data: Option<Time>,
        #[serde(skip)]
        is_name_shared: bool,
    }
}

impl Machine {
    /// Its name, and its id if that does not tell it from another.
    pub fn label(&self) -> String {
        match self.is_name_shared {
            true => format!("{} ({})", self.name, self.id),
            false => self.name.clone(),
        }
    }
}

/// The machines with any history, by name.
pub fn machines(history: &History, filter: &Filter) -> Result<Vec<Machine>> {
    history.rows(filter, include_str!("sql/machines.sql"))
}
