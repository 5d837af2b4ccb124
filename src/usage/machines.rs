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
    }
}

/// Those with any history, by name.
pub fn machines(history: &History, filter: &Filter) -> Result<Vec<Machine>> {
    history.rows(filter, include_str!("sql/machines.sql"))
}
