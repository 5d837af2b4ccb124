-- Times in tables are Unix milliseconds; the views give them as ISO text in UTC.
-- Comments stand inside each definition so that `.schema` shows them.

-- "mcpu": tells this database from other SQLite files.
PRAGMA application_id = 1835233397;

CREATE TABLE meta (
    key   TEXT PRIMARY KEY, -- name of a fact about this database
    value ANY NOT NULL      -- the fact
) STRICT, WITHOUT ROWID;

CREATE TABLE machines (
    id         TEXT PRIMARY KEY, -- random, made when the machine's database was
    name       TEXT NOT NULL,    -- machine_name from config.toml, else the host name
    changed_at INTEGER NOT NULL  -- when its name or its config_rows last changed; a merge keeps the latest
) STRICT, WITHOUT ROWID;

CREATE TABLE sync_state (
    id             INTEGER PRIMARY KEY,  -- row number
    path           TEXT NOT NULL UNIQUE, -- a transcript that is still on disk
    mtime          INTEGER NOT NULL,     -- its modification time when last read
    size           INTEGER NOT NULL,     -- its size then, in bytes
    byte_offset    INTEGER NOT NULL,     -- where the next sync goes on reading
    stamp          INTEGER,              -- hash of file status and parser version; null while partly read
    lines          INTEGER NOT NULL,     -- lines before byte_offset
    lines_skipped  INTEGER NOT NULL,     -- those that could not be read
    first_skipped  TEXT,                 -- the first such line's number and cause
    unread_replies INTEGER NOT NULL      -- latest assistant lines in a row that yielded less than they should
) STRICT;
CREATE INDEX sync_state_troubled ON sync_state (mtime) WHERE lines_skipped > 0 OR unread_replies > 0;

CREATE TABLE resume_points (
    file           INTEGER PRIMARY KEY, -- sync_state.id; apart from it so that an idle sync reads little
    fingerprint    INTEGER NOT NULL,    -- keyed hash of inode, parser version and the edges of what was read
    parser_state   TEXT NOT NULL        -- JSON: the ids and counts that the parser needs to go on
) STRICT;

CREATE TABLE prune_markers (
    project TEXT NOT NULL,    -- this project and those below it; '' for all
    before  INTEGER NOT NULL, -- nothing earlier than this is stored for them
    PRIMARY KEY (project)
) STRICT, WITHOUT ROWID;

CREATE TABLE names (
    id     INTEGER PRIMARY KEY, -- row number
    kind   TEXT NOT NULL,       -- 'tool', 'server' or 'label' (a file path, skill, hook or agent)
    name   TEXT NOT NULL,       -- as logged or configured
    server TEXT,                -- the MCP server that it belongs to, normalised and aliased
    tool   TEXT,                -- for a tool: its name without the server
    UNIQUE (kind, name)
) STRICT;

CREATE TABLE models (
    id              INTEGER PRIMARY KEY,  -- row number
    name            TEXT NOT NULL UNIQUE, -- as logged
    priced_as       TEXT,                 -- its id in the price list; null if it has none
    chars_per_token REAL,                 -- for its tokenizer; null if unknown
    price_hash      INTEGER               -- of the price last copied, to notice a change
) STRICT;

CREATE TABLE prices (
    model          INTEGER NOT NULL, -- models.id
    is_fast        INTEGER NOT NULL, -- 1 for fast mode
    min_prompt     INTEGER NOT NULL, -- applies to prompts of at least this many tokens
    max_prompt     INTEGER NOT NULL, -- and at most this many
    input          REAL NOT NULL,    -- USD per million uncached input tokens
    output         REAL NOT NULL,    -- USD per million output tokens
    cache_read     REAL NOT NULL,    -- USD per million tokens read from the cache
    cache_write_5m REAL NOT NULL,    -- USD per million tokens cached for five minutes
    cache_write_1h REAL NOT NULL,    -- USD per million tokens cached for an hour
    us_factor      REAL NOT NULL,    -- multiplies token prices when inference is kept in the US
    web_search     REAL NOT NULL,    -- USD per search
    source         TEXT NOT NULL,    -- where the price comes from, and when
    PRIMARY KEY (model, is_fast, min_prompt)
) STRICT, WITHOUT ROWID;

CREATE TABLE config_rows (
    machine  TEXT NOT NULL,    -- machines.id
    client   TEXT NOT NULL,    -- whose config it is
    file     TEXT NOT NULL,    -- the file that names the server
    project  TEXT NOT NULL,    -- the project that it applies to; '' for all
    scope    TEXT NOT NULL,    -- 'user', 'project' or '.mcp.json'
    server   INTEGER NOT NULL, -- names.id
    disabled INTEGER NOT NULL, -- 1 if the entry switches the server off, 0 if it defines it
    PRIMARY KEY (machine, client, file, project, scope, server, disabled)
) STRICT, WITHOUT ROWID;

CREATE TABLE session_rows (
    id                  INTEGER PRIMARY KEY, -- row number
    client              TEXT NOT NULL,       -- the coding agent
    name                TEXT NOT NULL,       -- the client's id for the session
    machine             TEXT NOT NULL,       -- the smallest machines.id that synced it
    is_local            INTEGER NOT NULL,    -- 1 if this database's own sync saw it
    started_at          INTEGER NOT NULL,    -- its earliest line
    ended_at            INTEGER NOT NULL,    -- its latest line
    project             TEXT,                -- its first working directory
    project_by_subagent INTEGER,             -- 1 if only a subagent has told that so far
    project_at          INTEGER,             -- time of the line that told it
    UNIQUE (name, client)
) STRICT;

CREATE TABLE threads (
    id         INTEGER PRIMARY KEY, -- row number
    session    INTEGER NOT NULL,    -- session_rows.id
    agent      TEXT NOT NULL,       -- the subagent's id; '' for the main line
    is_ordered INTEGER NOT NULL,    -- 0 for fragments relayed in another thread's file
    first_at   INTEGER NOT NULL,    -- none of its rows is earlier
    last_at    INTEGER NOT NULL,    -- none of its rows is later
    calls      INTEGER,             -- how many it has; this and the next two are null where not worked out
    tokens_est INTEGER,             -- their input_tokens_est and result_tokens_est together
    block_cost REAL,                -- USD that its requests paid for its startup block
    UNIQUE (session, agent, is_ordered)
) STRICT;
CREATE INDEX threads_by_time ON threads (last_at);

CREATE TABLE call_rows (
    thread          INTEGER NOT NULL, -- threads.id
    position        INTEGER NOT NULL, -- that of the response that made the call
    key             INTEGER NOT NULL, -- hash of the call's identity; call_keys keeps it unique
    at              INTEGER NOT NULL, -- time of the call
    inherited       INTEGER NOT NULL, -- 1 if known only from a fork's copy
    tool            INTEGER,          -- names.id; null while only the result has been seen
    is_mcp          INTEGER NOT NULL, -- 1 for an MCP tool
    model           INTEGER,          -- models.id
    input_chars     INTEGER,          -- length of the input as JSON
    result_chars    INTEGER,          -- length of the result; null without one
    result_images   INTEGER,          -- image blocks in the result
    measured_tokens INTEGER,          -- the result's share of the prompt's growth, where that can be told
    outcome         TEXT,             -- 'ok', 'error' or 'denied'; null without a result
    oversized       INTEGER,          -- 1 if the client cut the result or moved it to a file
    result_at       INTEGER,          -- time of the result
    action          TEXT,             -- what the call does: 'read', 'edit', 'search', 'shell', …
    target          INTEGER,          -- names.id of its file, skill, subagent type or server
    first_line      INTEGER,          -- first line read, if the read names one
    line_count      INTEGER,          -- lines read, if the read limits them
    edited_line     INTEGER,          -- first line that an edit changed
    subagent        TEXT,             -- threads.agent of the subagent that it started
    input_hash      INTEGER,          -- 32 bits, keyed per database
    result_hash     INTEGER,          -- likewise
    id              TEXT,             -- the client's id for the call
    is_provisional  INTEGER NOT NULL, -- 1 if a later line may spell the tool's name better
    input_tokens    INTEGER NOT NULL, -- as in tool_calls; this and the next five are kept up to date by each sync
    result_tokens   INTEGER,          -- as in tool_calls
    context         INTEGER,          -- position of the last compaction or shrunken prompt before it; 0 if none
    carried_tokens  INTEGER,          -- as in tool_calls
    write_cost      INTEGER,          -- nanodollars for writing the call
    carry_cost      INTEGER,          -- nanodollars for carrying call and result
    PRIMARY KEY (thread, position, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX mcp_calls ON call_rows (
    -- All that a report reads, so that it passes over the built-in tools' calls.
    thread, position, key, at, tool, is_mcp, input_chars, result_chars, result_images, measured_tokens,
    outcome, oversized, result_at, input_tokens, result_tokens, context, carried_tokens, write_cost, carry_cost
) WHERE is_mcp;

CREATE TABLE response_rows (
    thread         INTEGER NOT NULL, -- threads.id
    position       INTEGER NOT NULL, -- rises with each response, in the order of the file
    key            INTEGER NOT NULL, -- hash of the response's identity; response_keys keeps it unique
    at             INTEGER NOT NULL, -- time of its earliest line
    inherited      INTEGER NOT NULL, -- 1 if known only from a fork's copy
    is_advisor     INTEGER NOT NULL, -- 1 for an advisor model's part of a response
    model          INTEGER NOT NULL, -- models.id
    input          INTEGER NOT NULL, -- uncached input tokens
    output         INTEGER NOT NULL, -- output tokens
    cache_read     INTEGER NOT NULL, -- tokens read from the cache
    cache_write_5m INTEGER NOT NULL, -- tokens cached for five minutes, or for an unstated time
    cache_write_1h INTEGER NOT NULL, -- tokens cached for an hour
    web_searches   INTEGER NOT NULL, -- searches run by the API
    is_fast        INTEGER NOT NULL, -- 1 in fast mode
    is_us_only     INTEGER NOT NULL, -- 1 if inference was kept in the US
    changes        INTEGER NOT NULL, -- since the response before: 1 compaction + 2 tool list + 4 skills or agents
    opening_chars  INTEGER,          -- on a fresh session's first response: length of what the user sent
    cost           INTEGER,          -- nanodollars at the current prices; null for an unpriced model
    PRIMARY KEY (thread, position, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX unpriced_responses ON response_rows (thread, position, key, at, model, cost) WHERE cost IS NULL;

CREATE TABLE note_rows (
    thread    INTEGER NOT NULL, -- threads.id
    position  INTEGER NOT NULL, -- that of the response before; 0 at startup
    key       INTEGER NOT NULL, -- hash of the note's identity; note_keys keeps it unique
    at        INTEGER NOT NULL, -- when the client added it to the context
    inherited INTEGER NOT NULL, -- 1 if it is a fork's copy
    listing   INTEGER NOT NULL, -- listing_items.listing: what it holds
    PRIMARY KEY (thread, position, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE call_keys (
    last_key INTEGER PRIMARY KEY, -- this block holds the keys after the one before, up to this
    slots    BLOB NOT NULL        -- by key: each row's key, thread and position, as little-endian 64-bit integers
) STRICT;

CREATE TABLE response_keys (
    last_key INTEGER PRIMARY KEY, -- this block holds the keys after the one before, up to this
    slots    BLOB NOT NULL        -- by key: each row's key, thread and position, as little-endian 64-bit integers
) STRICT;

CREATE TABLE note_keys (
    last_key INTEGER PRIMARY KEY, -- this block holds the keys after the one before, up to this
    slots    BLOB NOT NULL        -- by key: each row's key, thread and position, as little-endian 64-bit integers
) STRICT;

CREATE TABLE listing_items (
    listing INTEGER NOT NULL, -- hash of the whole list, which most sessions share
    kind    TEXT NOT NULL,    -- 'instructions', 'deferred_tool', 'tool_definition', 'skill', 'hook', …
    name    INTEGER NOT NULL, -- names.id
    chars   INTEGER NOT NULL, -- length of its text in the context
    PRIMARY KEY (listing, kind, name)
) STRICT, WITHOUT ROWID;

CREATE VIEW sized_calls AS SELECT
    c.*,                                                                      -- as in call_rows
    (c.input_chars + 3) / 4 AS input_tokens_est,                              -- as in tool_calls
    ifnull((c.result_chars + 3) / 4 + 1500 * c.result_images, 0) AS result_tokens_est, -- as in tool_calls
    coalesce(c.write_cost + c.carry_cost, c.write_cost, c.carry_cost) / 1e9 AS cost_usd, -- as in tool_calls
    ifnull(c.outcome <> 'ok', 0) AS is_error,                                 -- as in tool_calls
    CASE WHEN c.result_at >= c.at THEN c.result_at - c.at END AS duration_ms  -- as in tool_calls
FROM call_rows c WHERE c.tool IS NOT NULL;

CREATE VIEW priced_responses AS SELECT
    r.*,                                                                      -- as in response_rows
    r.input + r.cache_read + r.cache_write_5m + r.cache_write_1h AS prompt,   -- tokens of context
    r.cost / 1e9 AS cost_usd                                                  -- as in responses
FROM response_rows r;

CREATE VIEW listed_servers AS SELECT
    i.listing,                                                                -- as in listing_items
    i.kind,                                                                   -- as in listing_items
    i.name,                                                                   -- as in listing_items
    n.server,                                                                 -- as in names
    n.tool,                                                                   -- as in names
    iif(i.kind IN ('pending', 'needs_auth', 'failed'), i.kind, 'loaded') AS state -- as in server_loads
FROM listing_items i CROSS JOIN names n ON n.id = i.name
WHERE n.server IS NOT NULL AND i.kind <> 'command';

CREATE VIEW sessions AS SELECT
    s.name AS id,                                                             -- the client's id for the session
    s.client,                                                                 -- 'claude-code', 'claw' or 'codex'
    s.client = 'claw' AS is_time_approximate,                                 -- 1 if its records bear the time of the prompt before them
    m.name AS machine,                                                        -- the machine's name
    s.machine AS machine_id,                                                  -- its stable id
    s.project,                                                                -- the first working directory
    strftime('%Y-%m-%dT%H:%M:%fZ', s.started_at / 1000.0, 'unixepoch') AS started_at, -- its earliest line
    strftime('%Y-%m-%dT%H:%M:%fZ', s.ended_at / 1000.0, 'unixepoch') AS ended_at      -- its latest line
FROM session_rows s JOIN machines m ON m.id = s.machine;

CREATE VIEW tool_calls AS SELECT
    c.id,                                                                     -- the client's id for the call
    s.name AS session_id,                                                     -- sessions.id; a subagent counts as its parent
    nullif(t.agent, '') AS agent_id,                                          -- the subagent that made it, if any
    s.client,                                                                 -- as in sessions
    s.project,                                                                -- as in sessions
    strftime('%Y-%m-%dT%H:%M:%fZ', c.at / 1000.0, 'unixepoch') AS called_at,  -- time of the call
    s.client = 'claw' AS is_time_approximate,                                 -- as in sessions
    n.server,                                                                 -- null for a built-in tool
    n.tool,                                                                   -- without the server
    c.input_tokens_est,                                                       -- estimated: characters / 4
    c.result_tokens_est,                                                      -- likewise, plus 1,500 an image; 0 without a result
    c.input_tokens,                                                           -- estimated with the model's characters per token
    c.result_tokens,                                                          -- measured where possible, else as input_tokens
    c.measured_tokens IS NOT NULL AS is_measured,                             -- 1 if result_tokens is measured
    c.carried_tokens,                                                         -- input and result, times the later requests that held them
    c.cost_usd,                                                               -- modelled: writing the call, then carrying call and result
    c.is_error,                                                               -- 1 if the result is an error or a refusal
    c.outcome,                                                                -- 'ok', 'error' or 'denied'; null without a result
    c.oversized,                                                              -- 1 if the client cut the result or moved it to a file
    c.duration_ms,                                                            -- call to result, waits for permission included
    c.action,                                                                 -- 'read', 'edit', 'search', 'shell', …; null for others
    (SELECT name FROM names WHERE id = c.target) AS target                    -- its file, skill, subagent type or server
FROM sized_calls c
CROSS JOIN names n ON n.id = c.tool
CROSS JOIN threads t ON t.id = c.thread
CROSS JOIN session_rows s ON s.id = t.session;

CREATE VIEW responses AS SELECT
    s.name AS session_id,                                                     -- sessions.id
    nullif(t.agent, '') AS agent_id,                                          -- the subagent that asked, if any
    s.client,                                                                 -- as in sessions
    s.project,                                                                -- as in sessions
    strftime('%Y-%m-%dT%H:%M:%fZ', r.at / 1000.0, 'unixepoch') AS responded_at, -- time of its earliest line
    s.client = 'claw' AS is_time_approximate,                                 -- as in sessions
    m.name AS model,                                                          -- as logged
    r.is_advisor,                                                             -- 1 for an advisor model's part of a response
    r.is_fast,                                                                -- 1 in fast mode
    r.input AS input_tokens,                                                  -- measured, uncached
    r.output AS output_tokens,                                                -- measured
    r.cache_read AS cache_read_input_tokens,                                  -- measured
    r.cache_write_5m + r.cache_write_1h AS cache_creation_input_tokens,       -- measured
    r.cache_write_1h AS cache_creation_1h_input_tokens,                       -- the part of those cached for an hour
    r.web_searches,                                                           -- searches run by the API
    r.cost_usd                                                                -- at API list prices; null for an unpriced model
FROM priced_responses r
CROSS JOIN models m ON m.id = r.model
CROSS JOIN threads t ON t.id = r.thread
CROSS JOIN session_rows s ON s.id = t.session;

CREATE VIEW server_loads AS SELECT
    s.name AS session_id,                                                     -- sessions.id
    s.client,                                                                 -- as in sessions
    s.project,                                                                -- as in sessions
    strftime('%Y-%m-%dT%H:%M:%fZ', n.at / 1000.0, 'unixepoch') AS loaded_at,  -- when the client listed the server
    l.server,                                                                 -- as in tool_calls
    l.state                                                                   -- 'loaded', 'pending', 'needs_auth' or 'failed'
FROM note_rows n
JOIN (SELECT DISTINCT listing, server, state FROM listed_servers) l ON l.listing = n.listing
JOIN threads t ON t.id = n.thread
JOIN session_rows s ON s.id = t.session;

CREATE VIEW configured_servers AS SELECT
    n.server,                                                                 -- as in tool_calls
    n.name,                                                                   -- as configured
    c.client,                                                                 -- as in sessions
    m.name AS machine,                                                        -- as in sessions
    c.scope,                                                                  -- 'user', 'project' or '.mcp.json'
    nullif(c.project, '') AS project,                                         -- where it applies; null for everywhere
    iif(c.disabled, 'disabled', 'enabled') AS state,                          -- what the entry says
    c.file                                                                    -- the file that says it
FROM config_rows c JOIN names n ON n.id = c.server JOIN machines m ON m.id = c.machine;
