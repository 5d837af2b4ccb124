//! A call as a row.

use super::{Lookups, Stored};
use crate::{
    cost::CallCost,
    db::row::row,
    model::{
        Action, Call, CallInput, CallResult, Key, Money, Outcome,
        names::{MCP_PREFIX, NameKind},
    },
    time::Time,
};
use rusqlite::{Connection, Result};
use std::borrow::Cow;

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
        let mut name = |kind, name: &str| lookups.names.id(conn, kind, &place.thread.client, name);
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
                tool: lookups.names.name(conn, tool)?.into(),
                is_name_provisional: row.is_provisional,
                model: row
                    .model
                    .map(|model| lookups.models.get(conn, model).map(|it| (&it.name).into()))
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
        Ok(Self {
            key: row.key,
            statement: row.statement,
            input: row.tool.map(input).transpose()?,
            result_parser_version: row.result_parser_version,
            result: row.outcome.map(result),
            measured_tokens: row.measured_tokens,
            edited_line: row.edited_line,
            subagent: row.subagent,
            place: lookups.place(
                conn,
                (row.thread, row.position),
                row.at,
                row.inherited,
                row.parser_version,
            )?,
        })
    }
}
