//! Row numbers for names, and which server and tool each stands for.
//!
//! Rows keep names as logged. Their meaning is worked out again whenever a name or an alias is new,
//! so that a server name learnt later also corrects the past.

use super::{
    meta,
    row::{self, Row, row, sql},
};
use crate::{
    clients,
    model::{
        ClientId,
        names::{self, NameKind},
    },
    settings::Aliases,
};
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Result};
use std::collections::{BTreeMap, BTreeSet};

/// One transaction may see any number of file paths.
const MAX_CACHED: usize = 50_000;
/// Raise this when names resolve differently.
const NAMING_VERSION: i64 = 2;
/// Stands in `names.client` for labels, which all clients share.
static NO_CLIENT: ClientId = ClientId::new("");

#[derive(Default)]
pub struct Names {
    ids: Vec<(NameKind, ClientId, HashMap<String, i64>)>,
    by_id: HashMap<i64, String>,
}

impl Names {
    /// The name's id. Its row is inserted on first use.
    pub fn id(
        &mut self,
        conn: &Connection,
        kind: NameKind,
        client: &ClientId,
        name: &str,
    ) -> Result<i64> {
        let client = if kind == NameKind::Label {
            &NO_CLIENT
        } else {
            client
        };
        let index = self
            .ids
            .iter()
            .position(|cache| cache.0 == kind && cache.1 == *client);
        let index = index.unwrap_or_else(|| {
            self.ids.push((kind, client.clone(), HashMap::default()));
            self.ids.len() - 1
        });
        let cache = &mut self.ids[index].2;
        if let Some(&id) = cache.get(name) {
            return Ok(id);
        }
        let mut select = conn
            .prepare_cached("SELECT id FROM names WHERE kind = ?1 AND client = ?2 AND name = ?3")?;
        let id = match select
            .query_row((kind, client, name), |row| row.get(0))
            .optional()?
        {
            Some(id) => id,
            None => {
                if kind != NameKind::Label {
                    meta::remove(conn, meta::NAMING)?;
                }
                conn.prepare_cached("INSERT INTO names (kind, client, name) VALUES (?1, ?2, ?3)")?
                    .insert((kind, client, name))?
            }
        };
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        cache.insert(name.to_owned(), id);
        Ok(id)
    }

    pub fn name(&mut self, conn: &Connection, id: i64) -> Result<String> {
        if let Some(name) = self.by_id.get(&id) {
            return Ok(name.clone());
        }
        let name: String = conn
            .prepare_cached("SELECT name FROM names WHERE id = ?1")?
            .query_row([id], |row| row.get(0))?;
        if self.by_id.len() >= MAX_CACHED {
            self.by_id.clear();
        }
        self.by_id.insert(id, name.clone());
        Ok(name)
    }
}

row! {
    struct Name {
        id: i64,
        kind: NameKind,
        client: ClientId,
        name: String,
        server: Option<String>,
        tool: Option<String>,
    }
}

/// Fills in `names.server` and `names.tool`, unless nothing that they depend on has changed.
pub fn resolve(conn: &Connection, aliases: &Aliases) -> Result<()> {
    let naming = aliases.fingerprint().with(NAMING_VERSION.to_le_bytes());
    if meta::get(conn, meta::NAMING)? == Some(naming) {
        return Ok(());
    }
    let select = sql!(format!(
        "SELECT {} FROM names WHERE kind IN ('server', 'loose_server', 'tool')",
        Name::columns()
    ));
    let mut by_client: BTreeMap<ClientId, Vec<Name>> = BTreeMap::new();
    for name in row::select::<Name>(conn, select, [])? {
        by_client.entry(name.client.clone()).or_default().push(name);
    }
    let mut update =
        conn.prepare_cached("UPDATE names SET server = ?2, tool = ?3 WHERE id = ?1")?;
    for (client, all) in by_client {
        let of_kind = |kind| {
            all.iter()
                .filter(move |name| name.kind == kind)
                .map(|name| &*name.name)
        };
        let known: BTreeSet<_> = of_kind(NameKind::Server).map(clients::server_id).collect();
        let split = |name| clients::split_tool(&client, name, &known);
        let mut seen = known.clone();
        seen.extend(
            of_kind(NameKind::Tool)
                .filter_map(split)
                .map(|(server, _)| server.to_owned()),
        );
        for name in &all {
            let (server, tool) = match (name.kind, split(&name.name)) {
                (NameKind::Tool, Some((server, tool))) => (Some(server.to_owned()), Some(tool)),
                (NameKind::Tool, None) => (None, Some(&*name.name)),
                (NameKind::LooseServer, _) => {
                    let loose = clients::server_id(&name.name);
                    let known = Some(names::known_spelling(&loose, &known))
                        .filter(|it| known.contains(*it));
                    (
                        Some(
                            known
                                .unwrap_or_else(|| names::known_spelling(&loose, &seen))
                                .to_owned(),
                        ),
                        None,
                    )
                }
                _ => (Some(clients::server_id(&name.name)), None),
            };
            let server = server.as_deref().map(|server| aliases.resolve(server));
            if (server, tool) != (name.server.as_deref(), name.tool.as_deref()) {
                update.execute((name.id, server, tool))?;
            }
        }
    }
    meta::set(conn, meta::NAMING, naming)
}

/// Removes the lists, names and models that no row needs any more.
pub fn remove_unused(conn: &Connection) -> Result<()> {
    conn.execute_batch(
        "DELETE FROM listing_items WHERE listing NOT IN (SELECT listing FROM attachment_rows);
         DELETE FROM names WHERE id NOT IN (
             SELECT target FROM call_rows WHERE target IS NOT NULL UNION SELECT tool FROM call_rows WHERE tool IS NOT NULL
             UNION SELECT name FROM listing_items UNION SELECT server FROM config_rows)
           AND NOT (kind = 'server' AND server IN (
             SELECT n.server FROM tool_totals t JOIN names n ON n.id = t.tool WHERE t.is_mcp AND n.server IS NOT NULL));
         DELETE FROM models WHERE id NOT IN (
             SELECT model FROM spend UNION SELECT model FROM call_rows WHERE model IS NOT NULL UNION SELECT model FROM client_totals);",
    )
}
