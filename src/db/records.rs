//! Calls, responses and notes as rows, and back.

use super::{Tariffs, ids::Ids, tariffs::usage_from_row};
use crate::model::{
    Call, CallResult, Item, Key, Note, Place, Record, Request, Response, Thread,
    names::{MCP_PREFIX, NameKind},
};
use rusqlite::{Connection, Result, Row, ToSql, params};
use std::sync::Arc;

/// What a record's names and usage are turned into numbers with.
pub struct Lookups<'a> {
    pub conn: &'a Connection,
    pub ids: &'a mut Ids,
    pub tariffs: &'a Tariffs,
}

/// A record's table. Its first columns are `thread, position, key, at, inherited`.
pub trait Stored: Record {
    const TABLE: &str;
    /// Its table of `keys`.
    const KEYS: &str;
    const COLUMNS: usize;
    /// Whether its row ends in a `Cost`.
    const HAS_COST: bool = false;
    /// Whether a change to one can change what calls cost.
    const BEARS_ON_COST: bool = true;
    /// The other columns, as `from_row` wants them from the table `r`: names instead of their ids.
    const READ: &str;

    fn from_row(conn: &Connection, key: Key, place: Place, row: &Row) -> Result<Self>;

    /// Gives `write` the values of the other columns, in the table's order.
    fn with_values(
        &self,
        lookups: Lookups,
        write: impl FnOnce(&[&dyn ToSql]) -> Result<()>,
    ) -> Result<()>;

    /// Inserts this many rows, passing over those whose slot is taken.
    fn insert(rows: usize) -> String {
        let row = format!("({}?),", "?,".repeat(Self::COLUMNS - 1));
        format!(
            "INSERT OR IGNORE INTO {} VALUES {}",
            Self::TABLE,
            row.repeat(rows).trim_end_matches(',')
        )
    }

    /// Selects what `read` needs, from `r` joined to its thread `t` and session `s`.
    fn select(condition: &str) -> String {
        format!(
            "SELECT {}, r.key, s.client, s.name, t.agent, t.is_ordered, r.position, r.at, r.inherited
             FROM {} r JOIN threads t ON t.id = r.thread JOIN session_rows s ON s.id = t.session
             WHERE {condition}",
            Self::READ,
            Self::TABLE
        )
    }

    fn read(conn: &Connection, row: &Row) -> Result<Self> {
        let at = row.as_ref().column_count() - 8;
        let thread = Thread {
            client: row.get(at + 1)?,
            session: row.get(at + 2)?,
            agent: row.get(at + 3)?,
            is_ordered: row.get(at + 4)?,
        };
        let place = Place {
            thread: Arc::new(thread),
            position: row.get(at + 5)?,
            at: row.get(at + 6)?,
            inherited: row.get(at + 7)?,
        };
        Self::from_row(conn, row.get(at)?, place, row)
    }
}

impl Stored for Call {
    const TABLE: &str = "call_rows";
    const KEYS: &str = "call_keys";
    const COLUMNS: usize = 31;
    const HAS_COST: bool = true;
    const READ: &str = "r.id, (SELECT name FROM names WHERE id = r.tool), (SELECT name FROM models WHERE id = r.model),
        r.input_chars, r.input_hash, r.action, (SELECT name FROM names WHERE id = r.target), r.first_line, r.line_count,
        r.outcome, r.result_chars, r.result_images, r.result_hash, r.oversized, r.result_at,
        r.measured_tokens, r.edited_line, r.subagent, r.is_provisional";

    fn from_row(_: &Connection, key: Key, place: Place, row: &Row) -> Result<Self> {
        let request = |id| -> Result<_> {
            Ok(Request {
                id,
                tool: row.get(1)?,
                is_name_provisional: row.get(18)?,
                model: row.get(2)?,
                chars: row.get(3)?,
                hash: row.get(4)?,
                action: row.get(5)?,
                target: row.get(6)?,
                first_line: row.get(7)?,
                line_count: row.get(8)?,
            })
        };
        let result = |outcome| -> Result<_> {
            Ok(CallResult {
                outcome,
                chars: row.get(10)?,
                images: row.get(11)?,
                hash: row.get(12)?,
                oversized: row.get(13)?,
                at: row.get(14)?,
            })
        };
        Ok(Self {
            key,
            place,
            request: row.get::<_, Option<_>>(0)?.map(request).transpose()?,
            result: row.get::<_, Option<_>>(9)?.map(result).transpose()?,
            measured_tokens: row.get(15)?,
            edited_line: row.get(16)?,
            subagent: row.get(17)?,
        })
    }

    fn with_values(
        &self,
        Lookups { conn, ids, .. }: Lookups,
        write: impl FnOnce(&[&dyn ToSql]) -> Result<()>,
    ) -> Result<()> {
        let (request, result) = (self.request.as_ref(), self.result.as_ref());
        let tool = request.map(|request| ids.name(conn, NameKind::Tool, &request.tool));
        let model = request.and_then(|request| Some(ids.model(conn, request.model.as_ref()?)));
        let target = request.and_then(|request| {
            Some(ids.name(conn, request.target_kind(), request.target.as_ref()?))
        });
        write(params![
            tool.transpose()?,
            request.is_some_and(|request| request.tool.starts_with(MCP_PREFIX)),
            model.transpose()?,
            request.map(|request| request.chars),
            result.map(|result| result.chars),
            result.map(|result| result.images),
            self.measured_tokens,
            result.map(|result| result.outcome),
            result.map(|result| result.oversized),
            result.and_then(|result| result.at),
            request.and_then(|request| request.action),
            target.transpose()?,
            request.and_then(|request| request.first_line),
            request.and_then(|request| request.line_count),
            self.edited_line,
            self.subagent,
            request.map(|request| request.hash),
            result.map(|result| result.hash),
            request.map(|request| &request.id),
            request.is_some_and(|request| request.is_name_provisional),
        ])
    }
}

impl Stored for Response {
    const TABLE: &str = "response_rows";
    const KEYS: &str = "response_keys";
    const COLUMNS: usize = 18;
    const READ: &str = "r.input, r.output, r.cache_read, r.cache_write_5m, r.cache_write_1h, r.web_searches, r.is_fast,
        r.is_us_only, r.is_advisor, (SELECT name FROM models WHERE id = r.model), r.changes, r.opening_chars";

    fn from_row(_: &Connection, key: Key, place: Place, row: &Row) -> Result<Self> {
        Ok(Self {
            key,
            place,
            usage: usage_from_row(row)?,
            is_advisor: row.get(8)?,
            model: row.get(9)?,
            changes: row.get(10)?,
            opening_chars: row.get(11)?,
        })
    }

    fn with_values(
        &self,
        Lookups { conn, ids, tariffs }: Lookups,
        write: impl FnOnce(&[&dyn ToSql]) -> Result<()>,
    ) -> Result<()> {
        let (usage, model) = (&self.usage, ids.model(conn, &self.model)?);
        write(params![
            self.is_advisor,
            model,
            usage.input,
            usage.output,
            usage.cache_read,
            usage.cache_write_5m,
            usage.cache_write_1h,
            usage.web_searches,
            usage.is_fast,
            usage.is_us_only,
            self.changes,
            self.opening_chars,
            tariffs.bill(model, usage),
        ])
    }
}

impl Stored for Note {
    const TABLE: &str = "note_rows";
    const KEYS: &str = "note_keys";
    const COLUMNS: usize = 6;
    const BEARS_ON_COST: bool = false;
    const READ: &str = "r.listing";

    fn from_row(conn: &Connection, key: Key, place: Place, row: &Row) -> Result<Self> {
        let mut select = conn.prepare_cached(
            "SELECT i.kind, n.name, i.chars FROM listing_items i JOIN names n ON n.id = i.name WHERE i.listing = ?1",
        )?;
        let items = select.query_map([row.get::<_, Key>(0)?], |item| {
            Ok(Item::new(
                item.get(0)?,
                item.get::<_, String>(1)?,
                item.get(2)?,
            ))
        })?;
        Ok(Self::new(key, place, items.collect::<Result<_>>()?))
    }

    fn with_values(
        &self,
        Lookups { conn, ids, .. }: Lookups,
        write: impl FnOnce(&[&dyn ToSql]) -> Result<()>,
    ) -> Result<()> {
        let is_stored = conn
            .prepare_cached("SELECT 1 FROM listing_items WHERE listing = ?1")?
            .exists([self.listing])?;
        if !is_stored {
            let mut insert =
                conn.prepare_cached("INSERT INTO listing_items VALUES (?1, ?2, ?3, ?4)")?;
            for item in &self.items {
                let name = ids.name(conn, item.kind.name_kind(), &item.name)?;
                insert.execute((self.listing, item.kind, name, item.chars))?;
            }
        }
        write(params![self.listing])
    }
}
