//! Calls, responses and attachments as rows, and back.

use super::{
    keys::RowId,
    models::{Model, Models},
    names::Names,
    row::{Row, row},
    threads,
};
use crate::{
    cost::{self, AttachmentCost, CallCost, Request, prices::PriceList},
    model::{
        Action, Attachment, Call, CallInput, CallResult, Changes, Item, Key, Money, Outcome, Place,
        Record, Response, ResponseKind, Thread, Tier, Usage,
        names::{MCP_PREFIX, NameKind},
    },
    time::Time,
};
use foldhash::HashSet;
use rusqlite::{Connection, Result};
use std::{borrow::Cow, sync::Arc};

/// Turns names into row numbers, and back.
pub struct Lookups<'a> {
    pub names: Names,
    pub models: Models<'a>,
    listings: HashSet<Key>,
    /// The thread of the row that was read last.
    thread: Option<(i64, Arc<Thread>)>,
}

impl<'a> Lookups<'a> {
    pub fn new(prices: &'a PriceList) -> Self {
        Self {
            names: Names::default(),
            models: Models::new(prices),
            listings: HashSet::default(),
            thread: None,
        }
    }

    /// Forgets row numbers, which a prune may have removed.
    pub fn clear(&mut self) {
        (self.names, self.listings, self.thread) = Default::default();
        self.models.clear();
    }

    fn place(
        &mut self,
        conn: &Connection,
        id: RowId,
        at: Time,
        inherited: bool,
        parser_version: u32,
    ) -> Result<Place> {
        let thread = match self
            .thread
            .take()
            .filter(|(thread, _)| *thread == id.thread)
        {
            Some((_, thread)) => thread,
            None => threads::load(conn, id.thread)?,
        };
        self.thread = Some((id.thread, thread.clone()));
        Ok(Place {
            thread,
            position: id.position,
            at,
            inherited,
            parser_version,
        })
    }
}

pub trait Stored: Record + 'static {
    const TABLE: &str;
    /// Its table of `keys`.
    const KEYS: &str;
    type Row<'r>: Row;
    /// What the ledger works out for it.
    type Cost: Copy + Default;

    fn to_row(
        &self,
        conn: &Connection,
        lookups: &mut Lookups,
        thread: i64,
        cost: Self::Cost,
    ) -> Result<Self::Row<'_>>;
    fn from_row(conn: &Connection, lookups: &mut Lookups, row: Self::Row<'_>) -> Result<Self>;

    fn select(condition: &str) -> String {
        format!(
            "SELECT {} FROM {} WHERE {condition}",
            Self::Row::columns(),
            Self::TABLE
        )
    }
}

/// Runs a block once for each kind of record, with a name for its type.
macro_rules! for_each_kind {
    ($kind:ident => $body:block) => {{
        {
            type $kind = $crate::model::Call;
            $body
        }
        {
            type $kind = $crate::model::Response;
            $body
        }
        {
            type $kind = $crate::model::Attachment;
            $body
        }
    }};
}
pub(super) use for_each_kind;

row! {
    pub struct CallRow<'r> {
        thread: i64,
        position: i64,
        key: Key,
        at: Time,
        tool: Option<i64>,
        is_mcp: bool,
        result_after_ms: Option<i64>,
        own_duration_ms: Option<u64>,
        action: Option<Action>,
        target: Option<i64>,
        outcome: Option<Outcome>,
        input_tokens: u64,
        result_tokens: Option<u64>,
        write_cost: Option<Money>,
        context: Option<i64>,
        requests_before: Option<u64>,
        rate_offset: Option<i64>,
        input_chars: Option<u64>,
        result_chars: Option<u64>,
        result_images: Option<u64>,
        measured_tokens: Option<u64>,
        oversized: Option<bool>,
        error_kind: Option<String>,
        first_line: Option<u64>,
        line_count: Option<u64>,
        edited_line: Option<u64>,
        subagent: Option<String>,
        input_hash: Option<u32>,
        result_hash: Option<u32>,
        model: Option<i64>,
        inherited: bool,
        is_provisional: bool,
        parser_version: u32,
        result_parser_version: u32,
        statement: i64,
        call_id: Option<Cow<'r, str>>,
    }
}

impl Stored for Call {
    const TABLE: &str = "call_rows";
    const KEYS: &str = "call_keys";
    type Row<'r> = CallRow<'r>;
    type Cost = CallCost;

    fn to_row(
        &self,
        conn: &Connection,
        lookups: &mut Lookups,
        thread: i64,
        cost: CallCost,
    ) -> Result<CallRow<'_>> {
        let (input, result, place) = (self.input.as_ref(), self.result.as_ref(), &self.place);
        let mut name =
            |kind, name: &String| lookups.names.id(conn, kind, &place.thread.client, name);
        Ok(CallRow {
            thread,
            position: place.position,
            key: self.key,
            at: place.at,
            tool: input
                .map(|input| name(NameKind::Tool, &input.tool))
                .transpose()?,
            is_mcp: input.is_some_and(|input| input.tool.starts_with(MCP_PREFIX)),
            result_after_ms: result.and_then(|result| Some(result.at? - place.at)),
            own_duration_ms: result.and_then(|result| result.duration_ms),
            action: input.and_then(|input| input.action),
            target: input
                .and_then(|input| Some(name(input.target_kind(), input.target.as_ref()?)))
                .transpose()?,
            outcome: result.map(|result| result.outcome),
            input_tokens: cost.input_tokens,
            result_tokens: cost.result_tokens,
            write_cost: cost.write_cost,
            context: cost.context,
            requests_before: cost.requests_before,
            rate_offset: cost.rate_offset,
            input_chars: input.map(|input| input.chars),
            result_chars: result.map(|result| result.chars),
            result_images: result.map(|result| result.images),
            measured_tokens: self.measured_tokens,
            oversized: result.map(|result| result.oversized),
            error_kind: result.and_then(|result| result.error_kind.clone()),
            first_line: input.and_then(|input| input.first_line),
            line_count: input.and_then(|input| input.line_count),
            edited_line: self.edited_line,
            subagent: self.subagent.clone(),
            input_hash: input.map(|input| input.hash),
            result_hash: result.map(|result| result.hash),
            model: input
                .and_then(|input| Some(lookups.models.id(conn, input.model.as_ref()?)))
                .transpose()?,
            inherited: place.inherited,
            is_provisional: input.is_some_and(|input| input.is_name_provisional),
            parser_version: place.parser_version,
            result_parser_version: self.result_parser_version,
            statement: self.statement,
            call_id: input.map(|input| Cow::Borrowed(&*input.id)),
        })
    }

    fn from_row(conn: &Connection, lookups: &mut Lookups, row: CallRow) -> Result<Self> {
        let input = |tool| -> Result<_> {
            Ok(CallInput {
                id: row.call_id.unwrap_or_default().into_owned(),
                tool: lookups.names.name(conn, tool)?,
                is_name_provisional: row.is_provisional,
                model: row
                    .model
                    .map(|model| lookups.models.get(conn, model).map(|it| it.name.clone()))
                    .transpose()?,
                chars: row.input_chars.unwrap_or(0),
                hash: row.input_hash.unwrap_or(0),
                action: row.action,
                target: row
                    .target
                    .map(|target| lookups.names.name(conn, target))
                    .transpose()?,
                first_line: row.first_line,
                line_count: row.line_count,
            })
        };
        let result = |outcome| CallResult {
            outcome,
            error_kind: row.error_kind,
            chars: row.result_chars.unwrap_or(0),
            images: row.result_images.unwrap_or(0),
            hash: row.result_hash.unwrap_or(0),
            oversized: row.oversized == Some(true),
            at: row.result_after_ms.map(|ms| row.at.plus_ms(ms)),
            duration_ms: row.own_duration_ms,
        };
        let id = RowId {
            thread: row.thread,
            position: row.position,
            key: row.key,
        };
        Ok(Self {
            key: row.key,
            statement: row.statement,
            input: row.tool.map(input).transpose()?,
            result_parser_version: row.result_parser_version,
            result: row.outcome.map(result),
            measured_tokens: row.measured_tokens,
            edited_line: row.edited_line,
            subagent: row.subagent,
            place: lookups.place(conn, id, row.at, row.inherited, row.parser_version)?,
        })
    }
}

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
        let id = RowId {
            thread: row.thread,
            position: row.position,
            key: row.key,
        };
        Ok(Self {
            key: row.key,
            place: lookups.place(conn, id, row.at, row.inherited, row.parser_version)?,
            statement: row.statement,
            kind: row.kind,
            model: lookups.models.get(conn, row.model)?.name.clone(),
            usage: row.usage(),
            logged_cost: row.logged_cost,
            changes: row.changes(),
            is_fresh: row.is_fresh,
            user_chars: row.user_chars,
            unfinished_chars: row.unfinished_chars,
        })
    }
}

row! {
    pub struct AttachmentRow {
        thread: i64,
        pub position: i64,
        pub key: Key,
        pub at: Time,
        pub listing: Key,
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
        let id = RowId {
            thread: row.thread,
            position: row.position,
            key: row.key,
        };
        let place = lookups.place(conn, id, row.at, row.inherited, row.parser_version)?;
        Ok(Self::new(row.key, place, items.collect::<Result<_>>()?))
    }
}
