//! Tells our tables and views from those that people have added, by the SQL that makes ours.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, config::DbConfig};

/// Put before the name of a person's own table or view, if a new format needs that name.
const OWN_PREFIX: &str = "my_";

/// The kind and name of each table, view, index and trigger that `sql` creates.
fn created(sql: &str) -> impl Iterator<Item = (&str, &str)> {
    sql.lines().filter_map(|line| {
        let mut words = line
            .strip_prefix("CREATE ")?
            .split(' ')
            .skip_while(|word| *word == "TEMP");
        words.next().zip(words.next())
    })
}

/// Drops the views and triggers that `sql` creates.
pub fn drop_views(conn: &Connection, sql: &str) -> Result<()> {
    for (kind, name) in created(sql).filter(|(kind, _)| ["VIEW", "TRIGGER"].contains(kind)) {
        conn.execute_batch(&format!("DROP {kind} IF EXISTS {name}"))?;
    }
    Ok(())
}

/// Renames what people have added under a name that the `coming` SQL needs.
pub fn make_room(conn: &Connection, applied: &[&str], coming: &[&str]) -> Result<()> {
    let ours: Vec<_> = applied
        .iter()
        .flat_map(|sql| created(sql))
        .map(|(_, name)| name)
        .collect();
    let needed = coming
        .iter()
        .flat_map(|sql| created(sql))
        .map(|(_, name)| name);
    for name in needed.filter(|name| !ours.contains(name)) {
        let select = "SELECT type, sql FROM sqlite_schema WHERE name = ?1 COLLATE NOCASE";
        let found: Option<(String, String)> = conn
            .query_row(select, [name], |row| row.try_into())
            .optional()?;
        match found {
            Some((kind, _)) if kind == "table" => rename_table(conn, name)?,
            Some((kind, mut sql)) => {
                sql.insert_str(sql.to_ascii_lowercase().find(name).unwrap_or(0), OWN_PREFIX);
                conn.execute_batch(&format!("DROP {kind} {name}; {sql}"))?;
            }
            None => {}
        }
    }
    Ok(())
}

/// The views over it follow, unless some view is broken: SQLite then renames only the table.
fn rename_table(conn: &Connection, name: &str) -> rusqlite::Result<()> {
    let rename = |only_the_table| {
        conn.set_db_config(DbConfig::SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, only_the_table)?;
        conn.execute_batch(&format!("ALTER TABLE {name} RENAME TO {OWN_PREFIX}{name}"))
    };
    rename(false).or_else(|_| rename(true))
}
