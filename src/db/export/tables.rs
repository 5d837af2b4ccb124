//! What is exported: each table's columns, and where in the database they come from.

use Kind::{Flag, Integer, Model, Private, Real, Text, Time};

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    /// Text that is hashed in an anonymized export.
    Private,
    /// A model's name, which is hashed only if it is a path or names an account.
    Model,
    Integer,
    Real,
    Flag,
    Time,
}

/// Its name, its kind and its SQL.
pub type Column = (&'static str, Kind, &'static str);

pub struct Table {
    pub name: &'static str,
    /// The column whose day picks the partition.
    time: Column,
    /// `RECORD` if the table has rows `r` of a session `s` and its thread `t`; else empty.
    shared: &'static [Column],
    own: &'static [Column],
    /// Must name the row's machine `m`.
    from: &'static str,
    /// A full order within a partition, so that the same rows give the same bytes.
    order: &'static str,
}

const MACHINE: [Column; 2] = [
    ("machine_id", Text, "m.id"),
    ("machine_name", Private, "m.name"),
];

/// `record_key` is the same for every copy of a record; `inherited`, its time and its session rank them.
const RECORD: &[Column] = &[
    ("record_key", Integer, "r.key"),
    ("inherited", Flag, "r.inherited"),
    ("client", Text, "s.client"),
    (
        "is_time_approximate",
        Flag,
        "(SELECT is_time_approximate FROM clients WHERE id = s.client)",
    ),
    ("session_id", Text, "s.session_id"),
    ("agent_id", Text, "nullif(t.agent, '')"),
    ("project", Private, "s.project"),
    ("parser_version", Integer, "r.parser_version"),
];

macro_rules! with_session {
    ($rows:literal) => {
        concat!(
            $rows,
            " CROSS JOIN threads t ON t.id = r.thread CROSS JOIN session_rows s ON s.id = t.session
              CROSS JOIN machines m ON m.id = s.machine"
        )
    };
}

pub const TABLES: [Table; 4] = [
    Table {
        name: "calls",
        time: ("called_at", Time, "r.at"),
        shared: RECORD,
        own: &[
            ("id", Text, "r.call_id"),
            ("server", Text, "n.server"),
            ("tool", Text, "n.tool"),
            ("input_tokens_est", Integer, "r.input_tokens_est"),
            ("result_tokens_est", Integer, "r.result_tokens_est"),
            ("input_tokens", Integer, "r.input_tokens"),
            ("result_tokens", Integer, "r.result_tokens"),
            ("is_measured", Flag, "r.measured_tokens IS NOT NULL"),
            ("carried_tokens", Integer, "r.carried_tokens"),
            ("cost_usd", Real, "r.cost / 1e9"),
            ("is_error", Flag, "r.is_error"),
            ("outcome", Text, "r.outcome"),
            ("oversized", Flag, "r.oversized"),
            ("duration_ms", Integer, "r.duration_ms"),
            ("action", Text, "r.action"),
            (
                "target",
                Private,
                "(SELECT name FROM names WHERE id = r.target)",
            ),
            ("error_kind", Text, "r.error_kind"),
            ("statement", Integer, "r.statement"),
        ],
        from: with_session!("call_facts r CROSS JOIN names n ON n.id = r.tool"),
        order: "r.key",
    },
    Table {
        name: "responses",
        time: ("responded_at", Time, "r.at"),
        shared: RECORD,
        own: &[
            ("model", Model, "n.name"),
            ("is_advisor", Flag, "r.kind IS 'advisor'"),
            ("is_fast", Flag, "r.tier IS 'fast'"),
            ("input_tokens", Integer, "r.input"),
            ("output_tokens", Integer, "r.output"),
            ("cache_read_input_tokens", Integer, "r.cache_read"),
            (
                "cache_creation_input_tokens",
                Integer,
                "r.cache_write_5m + r.cache_write_1h",
            ),
            (
                "cache_creation_1h_input_tokens",
                Integer,
                "r.cache_write_1h",
            ),
            ("web_searches", Integer, "r.web_searches"),
            ("cost_usd", Real, "r.cost / 1e9"),
            (
                "is_client_cost",
                Flag,
                "r.cost IS NOT NULL AND n.priced_as IS NULL",
            ),
            ("kind", Text, "ifnull(r.kind, 'turn')"),
            ("tier", Text, "ifnull(r.tier, 'standard')"),
            ("statement", Integer, "r.statement"),
        ],
        from: with_session!("response_facts r CROSS JOIN models n ON n.id = r.model"),
        order: "r.key",
    },
    Table {
        name: "loads",
        time: ("loaded_at", Time, "r.at"),
        shared: RECORD,
        own: &[("server", Text, "l.server"), ("state", Text, "l.state")],
        from: with_session!(
            "attachment_rows r JOIN (SELECT DISTINCT listing, server, state FROM listed_servers) l ON l.listing = r.listing"
        ),
        order: "r.key, l.server, l.state",
    },
    Table {
        name: "configured_servers",
        time: ("changed_at", Time, "m.changed_at"),
        shared: &[],
        own: &[
            ("client", Text, "c.client"),
            ("server", Text, "n.server"),
            ("name", Text, "n.name"),
            ("scope", Text, "c.scope"),
            ("project", Private, "nullif(c.project, '')"),
            ("disabled", Flag, "c.state = 'disabled'"),
            ("file", Private, "c.file"),
        ],
        // A machine with no servers gets a row too, to outdate the ones that it once had.
        from: "machines m LEFT JOIN config_rows c ON c.machine = m.id LEFT JOIN names n ON n.id = c.server",
        order: "n.name, c.client, c.file, c.project, c.scope, c.state",
    },
];

impl Table {
    /// The time comes first, and the machine's id second.
    pub fn columns(&self) -> Vec<Column> {
        [&[self.time], &MACHINE[..], self.shared, self.own].concat()
    }

    /// Gives each partition's rows together.
    pub fn select(&self) -> String {
        let values: Vec<_> = self.columns().iter().map(|(_, _, sql)| *sql).collect();
        let (_, _, time) = self.time;
        format!(
            "SELECT {} FROM {} ORDER BY m.id, {time}, {}",
            values.join(", "),
            self.from,
            self.order
        )
    }
}
