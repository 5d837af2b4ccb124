//! Structs whose fields are named as columns, so that no statement goes by a column's place.

use rusqlite::{CachedStatement, Connection, Params, Result, Statement};
use std::marker::PhantomData;

pub trait Row: Sized {
    const COLUMNS: &[&str];

    /// `indexes` says where each of `COLUMNS` stands in `row`.
    fn read(row: &rusqlite::Row, indexes: &[usize]) -> Result<Self>;

    /// Binds its values, in the order of `COLUMNS`, to the parameters after the first `bound`.
    fn bind(&self, statement: &mut Statement, bound: usize) -> Result<()>;

    /// For a `SELECT`.
    fn columns() -> String {
        Self::COLUMNS.join(", ")
    }

    /// `verb` is how it starts, such as `INSERT OR IGNORE`.
    fn insert(verb: &str, table: &str, rows: usize) -> String {
        let row = format!("({})", vec!["?"; Self::COLUMNS.len()].join(","));
        format!(
            "{verb} INTO {table} ({}) VALUES {}",
            Self::columns(),
            vec![row; rows].join(",")
        )
    }

    /// Of the row that the first of `COLUMNS` picks.
    fn update(table: &str) -> String {
        let settings =
            (Self::COLUMNS.iter().zip(1..)).map(|(column, index)| format!("{column} = ?{index}"));
        let settings = Vec::from_iter(settings);
        format!(
            "UPDATE {table} SET {} WHERE {}",
            settings[1..].join(", "),
            settings[0]
        )
    }
}

/// Declares a struct that is a `Row`.
macro_rules! row {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident $(<$lifetime:lifetime>)? {
        $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$meta])*
        $visibility struct $name $(<$lifetime>)? {
            $($(#[$field_meta])* $field_visibility $field: $type,)*
        }

        impl $(<$lifetime>)? $crate::db::row::Row for $name $(<$lifetime>)? {
            const COLUMNS: &'static [&'static str] = &[$(stringify!($field)),*];

            fn read(row: &rusqlite::Row, indexes: &[usize]) -> rusqlite::Result<Self> {
                let mut indexes = indexes.iter().copied();
                Ok(Self { $($field: row.get(indexes.next().unwrap_or(usize::MAX))?,)* })
            }

            fn bind(&self, statement: &mut rusqlite::Statement, bound: usize) -> rusqlite::Result<()> {
                let mut index = bound;
                $(
                    index += 1;
                    statement.raw_bind_parameter(index, &self.$field)?;
                )*
                Ok(())
            }
        }
    };
}
pub(crate) use row;

/// Where each of `columns` stands among a statement's results.
pub fn indexes(statement: &Statement, columns: &[&str]) -> Result<Vec<usize>> {
    // A statement written with `Row::columns` has them in order, which spares searching.
    let find = |(guess, column): (usize, &&str)| match statement.column_name(guess) {
        Ok(name) if name == *column => Ok(guess),
        _ => statement.column_index(column),
    };
    columns.iter().enumerate().map(find).collect()
}

pub fn select<T: Row>(conn: &Connection, sql: &str, params: impl Params) -> Result<Vec<T>> {
    Select::prepare(conn, sql)?.rows(params)
}

/// A query that is run many times, and finds its columns once.
pub struct Select<'a, T> {
    statement: CachedStatement<'a>,
    indexes: Vec<usize>,
    row: PhantomData<T>,
}

impl<'a, T: Row> Select<'a, T> {
    pub fn prepare(conn: &'a Connection, sql: &str) -> Result<Self> {
        let statement = conn.prepare_cached(sql)?;
        Ok(Self {
            indexes: indexes(&statement, T::COLUMNS)?,
            statement,
            row: PhantomData,
        })
    }

    pub fn rows(&mut self, params: impl Params) -> Result<Vec<T>> {
        let rows = self
            .statement
            .query_map(params, |row| T::read(row, &self.indexes))?;
        rows.collect()
    }
}

/// Runs `sql`, which `Row::insert` or `Row::update` wrote for one row, with each of `rows`.
pub fn execute<T: Row>(
    conn: &Connection,
    sql: &str,
    rows: impl IntoIterator<Item = T>,
) -> Result<()> {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_none() {
        return Ok(());
    }
    let mut statement = conn.prepare_cached(sql)?;
    rows.try_for_each(|row| {
        row.bind(&mut statement, 0)?;
        statement.raw_execute().map(drop)
    })
}

/// SQL that is put together only once.
macro_rules! sql {
    ($text:expr) => {{
        static SQL: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| $text);
        SQL.as_str()
    }};
}
pub(crate) use sql;
