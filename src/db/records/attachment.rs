//! An attachment as a row, and its list of items.

use super::{Lookups, Stored};
use crate::{
    cost::AttachmentCost,
    db::row::row,
    model::{Attachment, Item, Key, Money},
    time::Time,
};
use rusqlite::{Connection, Result};

row! {
    pub struct AttachmentRow {
        thread: i64,
        pub position: i64,
        pub key: Key,
        pub at: Time,
        pub listing: Key,
        is_mcp: bool,
        is_event: bool,
        pub tokens: Option<u64>,
        pub cost: Option<Money>,
        inherited: bool,
        parser_version: u32,
    }
}

impl Stored for Attachment {
    const TABLE: &str = "attachment_rows";
    const KEYS: &str = "attachment_keys";
    type Row<'r> = AttachmentRow;
    type Cost = AttachmentCost;

    fn to_row(
        &self,
        conn: &Connection,
        lookups: &mut Lookups,
        thread: i64,
        cost: AttachmentCost,
    ) -> Result<AttachmentRow> {
        let place = &self.place;
        if lookups.listings.insert(self.listing)
            && !conn
                .prepare_cached("SELECT 1 FROM listing_items WHERE listing = ?1")?
                .exists([self.listing])?
        {
            let mut insert = conn.prepare_cached(
                "INSERT INTO listing_items (listing, kind, name, chars) VALUES (?1, ?2, ?3, ?4)",
            )?;
            for item in &self.items {
                let name = lookups.names.id(
                    conn,
                    item.kind.name_kind(),
                    &place.thread.client,
                    &item.name,
                )?;
                insert.execute((self.listing, item.kind, name, item.chars))?;
            }
        }
        Ok(AttachmentRow {
            thread,
            position: place.position,
            key: self.key,
            at: place.at,
            listing: self.listing,
            is_mcp: self.items.iter().any(Item::is_mcp),
            is_event: self.items.iter().any(|item| item.kind.is_event()),
            tokens: cost.tokens,
            cost: cost.cost,
            inherited: place.inherited,
            parser_version: place.parser_version,
        })
    }

    fn from_row(conn: &Connection, lookups: &mut Lookups, row: AttachmentRow) -> Result<Self> {
        let mut select = conn.prepare_cached("SELECT i.kind, n.name, i.chars FROM listing_items i JOIN names n ON n.id = i.name WHERE i.listing = ?1")?;
        let items = select.query_map([row.listing], |item| {
            let (kind, name, chars): (_, String, _) = item.try_into()?;
            Ok(Item::new(kind, name, chars))
        })?;
        let place = lookups.place(
            conn,
            (row.thread, row.position),
            row.at,
            row.inherited,
            row.parser_version,
        )?;
        Ok(Self::new(row.key, place, items.collect::<Result<_>>()?))
    }
}
