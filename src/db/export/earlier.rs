//! What an export does with the rows that an earlier one wrote.
//!
//! A database can lack some: after an older backup was restored, or if a copy of it writes to the
//! same folder. Those stay, unless they were pruned or a newer parser has replaced them.

use super::tables::Column;
use crate::{
    db::{keys, machines, markers::Markers, migrate::format_1, readings},
    model::{ClientId, Key, Place, Project, Session, Thread},
    time::Time,
};
use anyhow::Result;
use rusqlite::{
    Connection,
    types::{FromSql, Value},
};

pub struct Earlier<'a> {
    conn: &'a Connection,
    columns: &'a [Column],
    markers: Markers,
}

impl<'a> Earlier<'a> {
    pub fn new(conn: &'a Connection, columns: &'a [Column]) -> Result<Self> {
        Ok(Self {
            conn,
            columns,
            markers: Markers::load(conn)?,
        })
    }

    pub fn has_prunes(&self) -> bool {
        self.markers.is_any()
    }

    /// The rows of an exported file that the database lacks, and that must stay.
    pub fn rows_to_keep(&self, rows: Vec<Vec<Value>>) -> Result<Vec<Vec<Value>>> {
        let keys = rows.iter().filter_map(|row| self.get(row, "record_key"));
        let absent = keys::absent(self.conn, keys.collect())?;
        let machines = machines::all(self.conn)?;
        let mut kept = Vec::new();
        for row in rows {
            let is_missing = match self.get::<Key>(&row, "record_key") {
                Some(key) => {
                    absent.binary_search(&key).is_ok()
                        && !readings::is_void(self.conn, &self.place(&row))?
                }
                // Config is no history: a machine's latest state replaces its earlier ones.
                None => machines
                    .iter()
                    .all(|(id, _)| *id != self.text(&row, "machine_id")),
            };
            if is_missing && !self.is_pruned(&row)? {
                kept.push(self.scrubbed(row));
            }
        }
        Ok(kept)
    }

    pub fn is_pruned(&self, row: &[Value]) -> Result<bool> {
        let Some(key) = self.get(row, "record_key") else {
            return Ok(self.markers.names(&self.text(row, "project")));
        };
        let Place { thread, at, .. } = self.place(row);
        let project = |path| Project {
            by_subagent: false,
            is_as_logged: true,
            at,
            path,
        };
        let session = Session {
            project: self.get(row, "project").map(project),
            ..Session::new(&thread, at)
        };
        Ok(self.markers.covers(self.conn, key, at, &session)?)
    }

    /// Release 0.1.0 exported targets as format 1 stored them.
    fn scrubbed(&self, mut row: Vec<Value>) -> Vec<Value> {
        if let Some((index, action)) = self.index("target").zip(self.get(&row, "action")) {
            let target = self.text(&row, "target");
            row[index] = format_1::kept_target(action, &target)
                .map(str::to_owned)
                .into();
        }
        row
    }

    fn place(&self, row: &[Value]) -> Place {
        let client = ClientId(self.text(row, "client").into());
        Place {
            thread: Thread::new(
                client,
                self.text(row, "session_id"),
                self.text(row, "agent_id"),
            ),
            position: 0,
            at: self.get::<Time>(row, self.columns[0].0).unwrap_or_default(),
            inherited: self.get(row, "inherited").unwrap_or(false),
            parser_version: self.get(row, "parser_version").unwrap_or(1),
        }
    }

    fn index(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.0 == name)
    }

    fn get<T: FromSql>(&self, row: &[Value], name: &str) -> Option<T> {
        T::column_result((&row[self.index(name)?]).into()).ok()
    }

    fn text(&self, row: &[Value], name: &str) -> String {
        self.get(row, name).unwrap_or_default()
    }
}
