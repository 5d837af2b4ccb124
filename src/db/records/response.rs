//! A response as a row.

use super::{Lookups, Stored};
use crate::{
    cost::{self, Request},
    db::{models::Model, row::row},
    model::{Changes, Key, Money, Response, ResponseKind, Tier, Usage},
    time::Time,
};
use rusqlite::{Connection, Result};

row! {
    pub struct ResponseRow {
        pub thread: i64,
        pub position: i64,
        pub key: Key,
        pub at: Time,
        pub model: i64,
        pub kind: ResponseKind,
        input: u64,
        output: u64,
        cache_read: u64,
        cache_write_5m: u64,
        cache_write_1h: u64,
        pub cost: Option<Money>,
        web_searches: u64,
        tier: Tier,
        is_us_only: bool,
        pub logged_cost: Option<Money>,
        after_compaction: bool,
        tools_changed: bool,
        listing_changed: bool,
        pub is_fresh: bool,
        pub user_chars: u64,
        pub unfinished_chars: u64,
        inherited: bool,
        parser_version: u32,
        statement: i64,
    }
}

impl ResponseRow {
    fn usage(&self) -> Usage {
        let Self {
            input,
            output,
            cache_read,
            cache_write_5m,
            cache_write_1h,
            web_searches,
            tier,
            is_us_only,
            ..
        } = *self;
        Usage {
            input,
            output,
            cache_read,
            cache_write_5m,
            cache_write_1h,
            web_searches,
            tier,
            is_us_only,
        }
    }

    pub fn to_request(&self, model: &Model) -> Request {
        let usage = self.usage();
        let rates = model.rates(self.at, &usage);
        Request {
            position: self.position,
            at: self.at,
            model: self.model,
            kind: self.kind,
            usage,
            rates,
            // Without any list price, `cost` may be a share of the client's own total.
            cost: rates
                .map(|rates| cost::bill(&usage, &rates))
                .or(self.logged_cost)
                .or(self.cost.filter(|_| model.price.is_none())),
            chars_per_token: model.chars_per_token(),
            changes: self.changes(),
            is_fresh: self.is_fresh,
            user_chars: self.user_chars,
            unfinished_chars: self.unfinished_chars,
        }
    }

    fn changes(&self) -> Changes {
        Changes {
            compaction: self.after_compaction,
            tools: self.tools_changed,
            listing: self.listing_changed,
        }
    }
}

impl Stored for Response {
    const TABLE: &str = "response_rows";
    const KEYS: &str = "response_keys";
    type Row<'r> = ResponseRow;
    type Cost = ();

    fn to_row(
        &self,
        conn: &Connection,
        lookups: &mut Lookups,
        thread: i64,
        (): (),
    ) -> Result<ResponseRow> {
        let (place, model) = (&self.place, lookups.models.id(conn, &self.model)?);
        let Usage {
            input,
            output,
            cache_read,
            cache_write_5m,
            cache_write_1h,
            web_searches,
            tier,
            is_us_only,
        } = self.usage;
        Ok(ResponseRow {
            thread,
            position: place.position,
            key: self.key,
            at: place.at,
            model,
            kind: self.kind,
            input,
            output,
            cache_read,
            cache_write_5m,
            cache_write_1h,
            cost: lookups
                .models
                .get(conn, model)?
                .bill(place.at, &self.usage)
                .or(self.logged_cost),
            web_searches,
            tier,
            is_us_only,
            logged_cost: self.logged_cost,
            after_compaction: self.changes.compaction,
            tools_changed: self.changes.tools,
            listing_changed: self.changes.listing,
            is_fresh: self.is_fresh,
            user_chars: self.user_chars,
            unfinished_chars: self.unfinished_chars,
            inherited: place.inherited,
            parser_version: place.parser_version,
            statement: self.statement,
        })
    }

    fn from_row(conn: &Connection, lookups: &mut Lookups, row: ResponseRow) -> Result<Self> {
        Ok(Self {
            key: row.key,
            place: lookups.place(
                conn,
                (row.thread, row.position),
                row.at,
                row.inherited,
                row.parser_version,
            )?,
            statement: row.statement,
            kind: row.kind,
            model: (&lookups.models.get(conn, row.model)?.name).into(),
            usage: row.usage(),
            logged_cost: row.logged_cost,
            changes: row.changes(),
            is_fresh: row.is_fresh,
            user_chars: row.user_chars,
            unfinished_chars: row.unfinished_chars,
        })
    }
}
