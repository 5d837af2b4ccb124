//! Costs the threads that arrive whole, before their rows are written.

use super::{entries, run_to_end};
use crate::{
    cost::{
        AttachmentCost, AttachmentSize, CallCost, CallSize, Entries, Ledger, ListingSize, Request,
        Stretch,
    },
    db::{
        records::{Lookups, Stored},
        threads::{Threads, Totals},
    },
    model::{
        Attachment, Call, Events, Key, Record,
        names::{MCP_PREFIX, NameKind},
    },
};
use foldhash::HashMap;
use rusqlite::{Connection, Result};

/// One for each of the batch's calls, and one for each of its attachments.
pub type BatchCosts = (Vec<CallCost>, Vec<AttachmentCost>);

/// Stores the totals of the threads that have no rows yet. Other threads' records get no costs.
pub fn of_new_threads(
    conn: &Connection,
    events: &Events,
    lookups: &mut Lookups,
    threads: &mut Threads,
) -> Result<BatchCosts> {
    let (calls, responses, attachments) = (
        events.calls.as_slice(),
        events.responses.as_slice(),
        events.attachments.as_slice(),
    );
    let mut costs = (
        vec![CallCost::default(); calls.len()],
        vec![AttachmentCost::default(); attachments.len()],
    );
    let mut call_indexes = by_new_thread(threads, calls)?;
    let mut response_indexes = by_new_thread(threads, responses)?;
    let mut attachment_indexes = by_new_thread(threads, attachments)?;
    for touched in threads
        .touched()
        .iter_mut()
        .filter(|touched| touched.is_new())
    {
        let thread = touched.id;
        let [mut call_indexes, response_indexes, mut attachment_indexes] = [
            &mut call_indexes,
            &mut response_indexes,
            &mut attachment_indexes,
        ]
        .map(|all| all.remove(&thread).unwrap_or_default());
        let mut requests: Vec<Request> = Vec::with_capacity(response_indexes.len());
        for index in response_indexes {
            let row = responses[index].to_row(conn, lookups, thread, ())?;
            requests.push(row.to_request(lookups.models.get(conn, row.model)?));
        }
        call_indexes.retain(|&index| calls[index].input.is_some());
        let sizes = call_indexes
            .iter()
            .filter_map(|&index| call_size(conn, lookups, &calls[index]).transpose());
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        attachment_indexes.sort_by_key(|&index| {
            (
                attachments[index].place.position,
                attachments[index].place.at,
            )
        });
        let listed: Vec<_> = attachment_indexes
            .iter()
            .map(|&index| attachment_size(&attachments[index]))
            .collect();

        let (mut entries, stretch) = (
            Entries::default(),
            Stretch {
                requests: &requests,
                calls: &sizes,
                attachments: &listed,
            },
        );
        let checkpoint = run_to_end(
            Ledger::new(touched.thread.is_ordered),
            stretch,
            false,
            &mut entries,
        );
        entries::store(conn, thread, &entries)?;
        entries::store_checkpoint(conn, thread, checkpoint)?;
        touched.totals = Some(Totals::of(&entries));
        for (index, cost) in call_indexes.into_iter().zip(entries.calls) {
            costs.0[index] = cost;
        }
        let held: HashMap<Key, _> = entries
            .attachments
            .into_iter()
            .map(|(one, cost)| (one.key, cost))
            .collect();
        for index in attachment_indexes {
            costs.1[index] = held
                .get(&attachments[index].key)
                .copied()
                .unwrap_or_default();
        }
    }
    Ok(costs)
}

/// By thread, where its records stand in `records`, in the order of their table.
fn by_new_thread<R: Record>(
    threads: &mut Threads,
    records: &[R],
) -> Result<HashMap<i64, Vec<usize>>> {
    let mut indexes: HashMap<i64, Vec<usize>> = HashMap::default();
    for (index, record) in records.iter().enumerate() {
        let touched = threads.get(&record.place().thread)?;
        if touched.is_new() {
            indexes.entry(touched.id).or_default().push(index);
        }
    }
    for indexes in indexes.values_mut() {
        indexes
            .sort_unstable_by_key(|&index| (records[index].place().position, records[index].key()));
    }
    Ok(indexes)
}

fn call_size(conn: &Connection, lookups: &mut Lookups, call: &Call) -> Result<Option<CallSize>> {
    let (Some(input), result) = (&call.input, call.result.as_ref()) else {
        return Ok(None);
    };
    let model = input
        .model
        .as_ref()
        .map(|model| lookups.models.id(conn, model))
        .transpose()?;
    Ok(Some(CallSize {
        position: call.place.position,
        at: call.place.at,
        tool: lookups
            .names
            .id(conn, NameKind::Tool, &call.place.thread.client, &input.tool)?,
        is_mcp: input.tool.starts_with(MCP_PREFIX),
        input_chars: input.chars,
        result: result.map(|result| (result.chars, result.images)),
        measured_tokens: call.measured_tokens,
        chars_per_token: lookups.models.chars_per_token(conn, model)?,
        outcome: result.map(|result| result.outcome),
        oversized: result.is_some_and(|result| result.oversized),
    }))
}

fn attachment_size(attachment: &Attachment) -> AttachmentSize {
    AttachmentSize {
        position: attachment.place.position,
        key: attachment.key,
        listing: attachment.listing,
        size: ListingSize::of(attachment.items.iter().map(|item| (item.kind, item.chars))),
    }
}
