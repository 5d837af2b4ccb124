//! Converts the small types of `model` to and from column values.

use crate::{
    clients,
    cost::RebuildCause,
    model::{
        Action, ClientId, ConfigScope, ConfigState, ItemKind, Key, Money, Outcome, ResponseKind,
        Tier, names::NameKind,
    },
    time::Time,
};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};

macro_rules! stored_as_number {
    ($($type:ident),*) => {$(
        impl ToSql for $type {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                self.0.to_sql()
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                FromSql::column_result(value).map($type)
            }
        }
    )*};
}

macro_rules! stored_as_name {
    ($($type:ident),*) => {$(
        impl ToSql for $type {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                Ok(<&str>::from(self).into())
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(FromSqlError::other)
            }
        }
    )*};
}

/// The usual value is stored as null, which takes no room.
macro_rules! stored_as_name_or_null {
    ($($type:ident),*) => {$(
        impl ToSql for $type {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                Ok(match *self == Self::default() {
                    true => rusqlite::types::Null.into(),
                    false => <&str>::from(self).into(),
                })
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                let name = value.as_str_or_null()?;
                name.map_or(Ok(Self::default()), str::parse).map_err(FromSqlError::other)
            }
        }
    )*};
}

stored_as_number!(Time, Key);
stored_as_name!(
    Action,
    ConfigScope,
    ConfigState,
    ItemKind,
    NameKind,
    Outcome,
    RebuildCause
);
stored_as_name_or_null!(ResponseKind, Tier);

impl ToSql for Money {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        self.0.to_sql()
    }
}

/// Sums are taken in floating point, which cannot overflow and is exact up to nine million dollars.
impl FromSql for Money {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        match value {
            ValueRef::Real(sum) => Ok(Self(sum.round() as i64)),
            other => other.as_i64().map(Self),
        }
    }
}

impl ToSql for ClientId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok((*self.0).into())
    }
}

impl FromSql for ClientId {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let id = value.as_str()?;
        let known = clients::ALL
            .iter()
            .map(|client| &client.info().id)
            .find(|known| known.0 == id);
        Ok(known.cloned().unwrap_or_else(|| Self(id.to_owned().into())))
    }
}
