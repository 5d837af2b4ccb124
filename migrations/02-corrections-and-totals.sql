-- Times are Unix milliseconds, money is nanodollars, and rates are nanodollars per 1,000 tokens.
-- Comments stand inside each definition so that `.schema` shows them. The views are in views.sql.
-- `db::migrate` fills `clients` and `prune_markers`, and works out the keys, costs and totals.

DROP INDEX sync_state_troubled;
DROP INDEX threads_by_time;
DROP INDEX mcp_calls;
DROP INDEX unpriced_responses;
DROP TABLE prices;
DROP TABLE call_keys;
DROP TABLE response_keys;
DROP TABLE note_keys;
ALTER TABLE resume_points RENAME TO old_resume_points;
ALTER TABLE sync_state RENAME TO old_sync_state;
ALTER TABLE prune_markers RENAME TO old_prune_markers;
ALTER TABLE names RENAME TO old_names;
ALTER TABLE models RENAME TO old_models;
ALTER TABLE config_rows RENAME TO old_config_rows;
ALTER TABLE session_rows RENAME TO old_session_rows;
ALTER TABLE threads RENAME TO old_threads;
ALTER TABLE call_rows RENAME TO old_call_rows;
ALTER TABLE response_rows RENAME TO old_response_rows;
ALTER TABLE listing_items RENAME TO old_listing_items;

-- What has been read, and what must not be.

CREATE TABLE clients (
    id                  TEXT PRIMARY KEY, -- a coding agent, as `--client` takes it
    label               TEXT NOT NULL,    -- its name in prose
    is_time_approximate INTEGER NOT NULL  -- 1 if its records bear the time of the prompt before them
) STRICT, WITHOUT ROWID;

CREATE TABLE sync_state (
    id                 INTEGER PRIMARY KEY,  -- row number
    path               TEXT NOT NULL UNIQUE, -- a transcript that is still on disk; a hash if it is pruned
    mtime              INTEGER NOT NULL,     -- its modification time when last read
    size               INTEGER NOT NULL,     -- its size then, in bytes
    byte_offset        INTEGER NOT NULL,     -- where the next sync goes on reading
    stamp              INTEGER,              -- hash of file status and parser version; null while partly read
    thread             INTEGER,              -- threads.id of the first conversation in it
    lines              INTEGER NOT NULL,     -- lines before byte_offset
    lines_skipped      INTEGER NOT NULL,     -- those that could not be read
    first_skipped      TEXT,                 -- the first such line's number and cause
    unparsed_responses INTEGER NOT NULL      -- latest assistant lines in a row that yielded less than they should
) STRICT;
CREATE INDEX sync_state_troubled ON sync_state (mtime) WHERE lines_skipped > 0 OR unparsed_responses > 0;

CREATE TABLE cursors (
    file        INTEGER PRIMARY KEY, -- sync_state.id; apart from it so that an idle sync reads little
    client      TEXT NOT NULL,       -- clients.id of the parser that read it
    fingerprint INTEGER NOT NULL,    -- keyed hash of inode, parser version and the edges of what was read
    state       BLOB NOT NULL        -- the ids and counts that the parser needs to go on
) STRICT;

CREATE TABLE readings (
    thread         INTEGER NOT NULL, -- threads.id
    parser_version INTEGER NOT NULL, -- has read this span of it; an older parser's rows there are void
    first_at       INTEGER NOT NULL, -- time of the first line read
    last_at        INTEGER NOT NULL, -- time of the last
    PRIMARY KEY (thread, parser_version, first_at)
) STRICT, WITHOUT ROWID;

CREATE TABLE prune_markers (
    project_key INTEGER PRIMARY KEY, -- hash of a project's path, or of '' for all projects
    before      INTEGER NOT NULL     -- nothing earlier than this is stored for it, or below it
) STRICT;

CREATE TABLE pruned_sessions (
    key    INTEGER PRIMARY KEY, -- hash of a session's client and id
    before INTEGER NOT NULL     -- nothing earlier than this is stored for it
) STRICT;

CREATE TABLE pruned_keys (
    key INTEGER PRIMARY KEY -- of a pruned record, so that no copy brings it back
) STRICT;

-- History.

CREATE TABLE names (
    id     INTEGER PRIMARY KEY AUTOINCREMENT, -- row number
    kind   TEXT NOT NULL,                     -- 'tool', 'server', 'loose_server' or 'label' (a file, skill, hook or agent)
    client TEXT NOT NULL,                     -- clients.id whose name it is; '' for a label
    name   TEXT NOT NULL,                     -- as logged or configured
    server TEXT,                              -- the MCP server that it belongs to, normalised and aliased
    tool   TEXT,                              -- for a tool: its name without the server
    UNIQUE (kind, client, name)
) STRICT;

CREATE TABLE models (
    id         INTEGER PRIMARY KEY AUTOINCREMENT, -- row number
    name       TEXT NOT NULL UNIQUE,              -- as logged
    priced_as  TEXT,                              -- its id in the price table; null if it has none
    price_hash INTEGER                            -- of the prices that its rows were costed by
) STRICT;

CREATE TABLE config_rows (
    machine TEXT NOT NULL,    -- machines.id
    client  TEXT NOT NULL,    -- clients.id whose config it is
    file    TEXT NOT NULL,    -- the file that names the server
    project TEXT NOT NULL,    -- the project that it applies to; '' for all
    scope   TEXT NOT NULL,    -- 'user', 'project', '.mcp.json', 'plugin', 'managed' or 'profile'
    server  INTEGER NOT NULL, -- names.id
    state   TEXT NOT NULL,    -- 'defined', 'disabled', or 'reenabled' in a project
    since   INTEGER,          -- the file's modification time when this row was stored, if known
    PRIMARY KEY (machine, client, file, project, scope, server, state)
) STRICT, WITHOUT ROWID;

CREATE TABLE session_rows (
    id                  INTEGER PRIMARY KEY AUTOINCREMENT, -- row number
    client              TEXT NOT NULL,    -- clients.id
    session_id          TEXT NOT NULL,    -- the client's id for the session
    machine             TEXT NOT NULL,    -- the smallest machines.id that synced it
    is_local            INTEGER NOT NULL, -- 1 if this database's own sync saw it
    is_automated        INTEGER,          -- 1 if only a script drove it; null if the client does not say
    started_at          INTEGER NOT NULL, -- its earliest line
    ended_at            INTEGER NOT NULL, -- its latest line
    project             TEXT,             -- its first working directory, or that worktree's repository
    project_by_subagent INTEGER,          -- 1 if only a subagent has told that so far
    project_as_logged   INTEGER,          -- 0 for a worktree's repository
    project_at          INTEGER,          -- time of the line that told it
    UNIQUE (session_id, client)
) STRICT;
CREATE INDEX sessions_by_machine ON session_rows (machine, ended_at);

CREATE TABLE client_totals (
    session INTEGER NOT NULL, -- session_rows.id
    model   INTEGER NOT NULL, -- models.id
    tokens  INTEGER NOT NULL, -- all kinds together, by the client's own count
    cost    INTEGER NOT NULL, -- by the client's own prices
    PRIMARY KEY (session, model)
) STRICT, WITHOUT ROWID;

CREATE TABLE threads (
    id             INTEGER PRIMARY KEY AUTOINCREMENT, -- row number
    session        INTEGER NOT NULL, -- session_rows.id
    agent          TEXT NOT NULL,    -- the subagent's id; '' for the main line
    is_ordered     INTEGER NOT NULL, -- 0 for fragments logged outside the thread's own file
    first_at       INTEGER NOT NULL, -- none of its rows is earlier
    last_at        INTEGER NOT NULL, -- none of its rows is later
    oldest_parser  INTEGER NOT NULL, -- none of its rows has a lower parser_version
    block_tokens   INTEGER,          -- if it started fresh: its first prompt, less what the user sent
    block_at       INTEGER,          -- time of that prompt
    block_position INTEGER,          -- its position
    calls          INTEGER NOT NULL DEFAULT 0, -- the sum of its tool_totals.calls
    tokens_est     INTEGER NOT NULL DEFAULT 0, -- and of their input_tokens_est and result_tokens_est
    UNIQUE (session, agent, is_ordered)
) STRICT;
CREATE INDEX threads_by_time ON threads (last_at, first_at, session);

CREATE TABLE call_rows (
    thread                INTEGER NOT NULL, -- threads.id
    position              INTEGER NOT NULL, -- that of the response that made the call
    key                   INTEGER NOT NULL, -- hash of the call's identity; call_keys keeps it unique
    at                    INTEGER NOT NULL, -- time of the call
    tool                  INTEGER,          -- names.id; null while only the result has been seen
    is_mcp                INTEGER NOT NULL, -- 1 for an MCP tool
    result_after_ms       INTEGER,          -- time of the result, counted from `at`
    own_duration_ms       INTEGER,          -- where the client times the call itself
    action                TEXT,             -- what the call does: 'read', 'edit', 'search', 'shell', …
    target                INTEGER,          -- names.id of its file, skill, subagent type or server
    outcome               TEXT,             -- 'ok', 'error' or 'denied'; null without a result
    input_tokens          INTEGER NOT NULL, -- estimated by the model's tokenizer; this and the next five follow from the thread
    result_tokens         INTEGER,          -- measured_tokens, else estimated likewise
    write_cost            INTEGER,          -- of the output tokens that wrote the call
    context               INTEGER,          -- contexts.number; null if the thread's requests are unknown
    requests_before       INTEGER,          -- how many of that context's requests did not hold the call
    rate_offset           INTEGER,          -- added to that context's rate_sum, the rate paid for carrying it
    input_chars           INTEGER,          -- length of the input as JSON
    result_chars          INTEGER,          -- length of the result; null without one
    result_images         INTEGER,          -- image blocks in the result
    measured_tokens       INTEGER,          -- the result's share of the prompt's growth, where that can be told
    oversized             INTEGER,          -- 1 if the client cut the result or moved it to a file
    error_kind            TEXT,             -- the class or code of its error
    first_line            INTEGER,          -- first line read, if the read names one
    line_count            INTEGER,          -- lines that a read or a search is limited to
    edited_line           INTEGER,          -- first line that an edit changed
    subagent              TEXT,             -- threads.agent of the subagent that it started
    input_hash            INTEGER,          -- 32 bits, keyed per database
    result_hash           INTEGER,          -- likewise
    model                 INTEGER,          -- models.id
    inherited             INTEGER NOT NULL, -- 1 if known only from a fork's copy
    is_provisional        INTEGER NOT NULL, -- 1 if a later line may spell the tool's name better
    parser_version        INTEGER NOT NULL, -- of the parser that read the call
    result_parser_version INTEGER NOT NULL, -- of the parser that read its result; 0 without one
    statement             INTEGER NOT NULL, -- rises each time that the client restates the call
    call_id               TEXT,             -- the client's id for the call
    PRIMARY KEY (thread, position, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE response_rows (
    thread           INTEGER NOT NULL, -- threads.id
    position         INTEGER NOT NULL, -- its time, raised where needed to keep the order of the file
    key              INTEGER NOT NULL, -- hash of the response's identity; response_keys keeps it unique
    at               INTEGER NOT NULL, -- time of its earliest line
    model            INTEGER NOT NULL, -- models.id
    kind             TEXT,             -- 'compaction', 'aside', 'advisor' or 'attempt'; null for a turn
    input            INTEGER NOT NULL, -- uncached input tokens
    output           INTEGER NOT NULL, -- output tokens
    cache_read       INTEGER NOT NULL, -- tokens read from the cache
    cache_write_5m   INTEGER NOT NULL, -- tokens cached for five minutes, or for an unstated time
    cache_write_1h   INTEGER NOT NULL, -- tokens cached for an hour
    cost             INTEGER,          -- at list prices, else as the client gives it; null if neither is known
    web_searches     INTEGER NOT NULL, -- searches run by the API
    tier             TEXT,             -- 'fast', 'priority' or 'flex'; null for the standard one
    is_us_only       INTEGER NOT NULL, -- 1 if inference was kept in the US
    logged_cost      INTEGER,          -- what the client says that it cost
    after_compaction INTEGER NOT NULL, -- 1 if the context was compacted since the response before
    tools_changed    INTEGER NOT NULL, -- 1 if the list of tools has changed since then
    listing_changed  INTEGER NOT NULL, -- 1 if the list of skills or agents has
    is_fresh         INTEGER NOT NULL, -- 1 for the first of a thread that starts from nothing
    user_chars       INTEGER NOT NULL, -- length of what the person sent since the response before
    unfinished_chars INTEGER NOT NULL, -- length of what it wrote, if `output` is only a placeholder
    inherited        INTEGER NOT NULL, -- 1 if known only from a fork's copy
    parser_version   INTEGER NOT NULL, -- of the parser that read it
    statement        INTEGER NOT NULL, -- rises each time that the client restates it
    PRIMARY KEY (thread, position, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE attachment_rows (
    thread         INTEGER NOT NULL, -- threads.id
    position       INTEGER NOT NULL, -- that of the response before; 0 at startup
    key            INTEGER NOT NULL, -- hash of the attachment's identity; attachment_keys keeps it unique
    at             INTEGER NOT NULL, -- when the client added it to the context
    listing        INTEGER NOT NULL, -- listing_items.listing: what it holds
    is_mcp         INTEGER NOT NULL, -- 1 if that names a server or one of its tools
    is_event       INTEGER NOT NULL, -- 1 if it holds a 'command', 'resource', 'limit_hit' or 'main_agent'
    tokens         INTEGER,          -- its size in the prompt; null if no request held it
    cost           INTEGER,          -- what the requests that held it paid for it
    inherited      INTEGER NOT NULL, -- 1 if it is a fork's copy
    parser_version INTEGER NOT NULL, -- of the parser that read it
    PRIMARY KEY (thread, position, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE listing_items (
    listing INTEGER NOT NULL, -- hash of the whole list, which most sessions share
    kind    TEXT NOT NULL,    -- 'instructions', 'deferred_tool', 'tool_definition', 'skill', 'hook', …
    name    INTEGER NOT NULL, -- names.id
    chars   INTEGER NOT NULL, -- length of its text in the context
    PRIMARY KEY (listing, kind, name)
) STRICT, WITHOUT ROWID;

-- All that follows is worked out from history, and `sync --full` works it out again.

CREATE TABLE call_keys (
    last_key INTEGER PRIMARY KEY, -- this block holds the keys after the one before, up to this
    entries  BLOB NOT NULL        -- by key: each row's key (8 bytes), thread (4) and position (6), little-endian
) STRICT;

CREATE TABLE response_keys (
    last_key INTEGER PRIMARY KEY, -- this block holds the keys after the one before, up to this
    entries  BLOB NOT NULL        -- by key: each row's key (8 bytes), thread (4) and position (6), little-endian
) STRICT;

CREATE TABLE attachment_keys (
    last_key INTEGER PRIMARY KEY, -- this block holds the keys after the one before, up to this
    entries  BLOB NOT NULL        -- by key: each row's key (8 bytes), thread (4) and position (6), little-endian
) STRICT;

CREATE TABLE thread_days (
    thread         INTEGER NOT NULL, -- threads.id
    day            TEXT NOT NULL,    -- a date in UTC on which it has rows
    starts_at      INTEGER NOT NULL, -- the first instant of that day
    first_position INTEGER NOT NULL, -- none of those rows has a lower position
    last_position  INTEGER NOT NULL, -- or a higher one
    PRIMARY KEY (thread, day)
) STRICT, WITHOUT ROWID;
CREATE INDEX threads_by_day ON thread_days (day);

CREATE TABLE contexts (
    thread   INTEGER NOT NULL, -- threads.id
    number   INTEGER NOT NULL, -- from 0; rises at each compaction, and when the prompt shrinks by over a tenth
    requests INTEGER NOT NULL, -- how many have held its calls
    rate_sum INTEGER NOT NULL, -- the sum of the rates that they paid for the calls held from before
    PRIMARY KEY (thread, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE tool_totals (
    thread             INTEGER NOT NULL, -- threads.id
    is_mcp             INTEGER NOT NULL, -- 1 for an MCP tool
    tool               INTEGER NOT NULL, -- names.id
    calls              INTEGER NOT NULL, -- the thread's calls to the tool
    input_tokens_est   INTEGER NOT NULL, -- their inputs' characters / 4
    result_tokens_est  INTEGER NOT NULL, -- their results' characters / 4, plus 1,500 an image
    errors             INTEGER NOT NULL, -- those that failed or were denied
    denied             INTEGER NOT NULL, -- those that were denied
    oversized          INTEGER NOT NULL, -- those whose result was cut
    input_tokens       INTEGER NOT NULL, -- the sum of call_rows.input_tokens
    result_tokens      INTEGER NOT NULL, -- the sum of call_rows.result_tokens
    measured_tokens    INTEGER NOT NULL, -- the measured part of that
    carried_tokens     INTEGER,          -- both, times the later requests that held them
    cost               INTEGER,          -- of writing and carrying them; null if none has a cost
    calls_without_cost INTEGER NOT NULL, -- those that `cost` leaves out
    first_at           INTEGER NOT NULL, -- time of the first
    last_at            INTEGER NOT NULL, -- time of the last
    PRIMARY KEY (thread, is_mcp, tool)
) STRICT, WITHOUT ROWID;

CREATE TABLE spend (
    thread         INTEGER NOT NULL, -- threads.id
    position       INTEGER NOT NULL, -- of the first of a run of responses, by one model within a quarter of an hour
    model          INTEGER NOT NULL, -- models.id
    last_position  INTEGER NOT NULL, -- of the last
    first_at       INTEGER NOT NULL, -- time of the earliest
    last_at        INTEGER NOT NULL, -- time of the latest
    responses      INTEGER NOT NULL, -- how many, without advisors' parts and earlier attempts
    unpriced       INTEGER NOT NULL, -- the rows that `cost` leaves out
    input          INTEGER NOT NULL, -- uncached input tokens
    output         INTEGER NOT NULL, -- output tokens
    cache_write    INTEGER NOT NULL, -- tokens written to the cache
    cache_read     INTEGER NOT NULL, -- tokens read from it
    cost           INTEGER,          -- null if none has a price; the next seven are parts of it that do not overlap
    startup_block  INTEGER NOT NULL, -- for the startup block
    mcp_calls      INTEGER NOT NULL, -- for writing and carrying MCP calls and their results
    built_in_calls INTEGER NOT NULL, -- likewise for the client's own tools, and for web searches
    model_output   INTEGER NOT NULL, -- for writing and carrying the model's text and thinking
    user_input     INTEGER NOT NULL, -- for what the person typed or attached
    cache_rebuilds INTEGER NOT NULL, -- for writing cached context again, beyond reading it
    compaction     INTEGER NOT NULL, -- for writing and carrying summaries
    block_cost     INTEGER NOT NULL, -- startup_block, with the block's part of cache_rebuilds
    output_cost    INTEGER NOT NULL, -- the part of `cost` that is for output tokens
    unlogged_cost  INTEGER NOT NULL, -- estimated: the output that placeholder counts leave out of `cost`
    PRIMARY KEY (thread, position, model)
) STRICT, WITHOUT ROWID;

CREATE TABLE rebuilds (
    thread   INTEGER NOT NULL, -- threads.id
    position INTEGER NOT NULL, -- of a response whose request wrote cached context again
    at       INTEGER NOT NULL, -- its time
    cause    TEXT NOT NULL,    -- 'ttlExpiry', 'toolsChanged', 'newPrompt', …
    tokens   INTEGER NOT NULL, -- how many it wrote again
    cost     INTEGER,          -- their price, less that of reading them
    PRIMARY KEY (thread, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE checkpoints (
    thread   INTEGER PRIMARY KEY, -- threads.id of a long thread
    position INTEGER NOT NULL,    -- of one of its last turns
    ledger   BLOB NOT NULL        -- its running sums after that turn, from which an append is costed
) STRICT;

-- Format 1 shared tools' and servers' names among clients. Each client now has its own row, whose
-- number is the old one plus that client's offset. Labels keep theirs.

CREATE TEMP TABLE name_offsets AS
SELECT client, (SELECT max(id) FROM (SELECT id FROM old_names UNION ALL SELECT max(tool) FROM old_call_rows))
    * row_number() OVER (ORDER BY client) AS by
FROM (SELECT client FROM old_session_rows UNION SELECT client FROM old_config_rows);

CREATE TEMP TABLE thread_offsets (thread INTEGER PRIMARY KEY, by INTEGER);
INSERT INTO thread_offsets (thread, by)
SELECT t.id, o.by FROM old_threads t JOIN old_session_rows s ON s.id = t.session JOIN name_offsets o USING (client);

INSERT INTO sync_state (id, path, mtime, size, byte_offset, lines, lines_skipped, first_skipped, unparsed_responses)
SELECT id, path, mtime, size, byte_offset, lines, lines_skipped, first_skipped, unread_replies FROM old_sync_state;

INSERT INTO models (id, name) SELECT id, name FROM old_models;

INSERT INTO config_rows (machine, client, file, project, scope, server, state)
SELECT machine, client, file, project, scope, server + by, iif(disabled, 'disabled', 'defined')
FROM old_config_rows JOIN name_offsets USING (client);

INSERT INTO session_rows (
    id, client, session_id, machine, is_local, started_at, ended_at,
    project, project_by_subagent, project_as_logged, project_at)
SELECT id, client, name, machine, is_local, started_at, ended_at,
    project, project_by_subagent, iif(project IS NULL, NULL, 1), project_at
FROM old_session_rows;

INSERT INTO threads (id, session, agent, is_ordered, first_at, last_at, oldest_parser)
SELECT id, session, agent, is_ordered, first_at, last_at, 1 FROM old_threads;

INSERT INTO call_rows (
    thread, position, key, at, tool, is_mcp, result_after_ms, action, target, outcome, input_tokens,
    input_chars, result_chars, result_images, measured_tokens, oversized, first_line, line_count, edited_line,
    subagent, input_hash, result_hash, model, inherited, is_provisional, parser_version, result_parser_version,
    statement, call_id)
SELECT thread, position, key, at, tool + by, is_mcp, result_at - at, action, target + iif(action = 'resource', by, 0), outcome, 0,
    input_chars, result_chars, result_images, measured_tokens, oversized, first_line, line_count, edited_line,
    subagent, input_hash, result_hash, model, inherited, is_provisional, 1,
    coalesce(outcome, measured_tokens, subagent) IS NOT NULL, 0, id
FROM thread_offsets CROSS JOIN old_call_rows USING (thread);

INSERT INTO response_rows (
    thread, position, key, at, model, kind, input, output, cache_read, cache_write_5m, cache_write_1h, cost,
    web_searches, tier, is_us_only, after_compaction, tools_changed, listing_changed, is_fresh, user_chars,
    unfinished_chars, inherited, parser_version, statement)
SELECT thread, position, key, at, model, iif(is_advisor, 'advisor', NULL), input, output, cache_read, cache_write_5m, cache_write_1h, cost,
    web_searches, iif(is_fast, 'fast', NULL), is_us_only, changes & 1 > 0, changes & 2 > 0, changes & 4 > 0,
    opening_chars IS NOT NULL, ifnull(opening_chars, 0), 0, inherited, 1, 0
FROM thread_offsets CROSS JOIN old_response_rows USING (thread);

-- Tool definitions were logged after the first response, but its request held them already.
INSERT INTO attachment_rows (thread, position, key, at, listing, is_mcp, is_event, inherited, parser_version)
SELECT thread, iif(
        listing IN (SELECT listing FROM old_listing_items WHERE kind = 'tool_definition')
        AND position = (SELECT min(position) FROM old_response_rows r WHERE r.thread = n.thread), 0, position),
    key, at, listing,
    listing IN (SELECT listing FROM old_listing_items i JOIN old_names ON id = i.name WHERE server IS NOT NULL),
    listing IN (SELECT listing FROM old_listing_items WHERE kind IN ('command', 'resource')), inherited, 1
FROM thread_offsets CROSS JOIN note_rows n USING (thread);

INSERT INTO listing_items (listing, kind, name, chars)
SELECT listing, i.kind, i.name + iif(n.kind = 'label', 0, by), chars
FROM (SELECT listing, min(by) AS by FROM note_rows JOIN thread_offsets USING (thread) GROUP BY listing)
JOIN old_listing_items i USING (listing) JOIN old_names n ON n.id = i.name;

-- A server that nothing refers to any more may still decide where a tool's name splits.
INSERT INTO names (id, kind, client, name)
SELECT id, kind, '', name FROM old_names WHERE kind = 'label'
UNION ALL SELECT id + by, kind, client, name FROM old_names, name_offsets
WHERE kind <> 'label' AND id + by IN (
    SELECT DISTINCT tool FROM call_rows UNION SELECT target FROM call_rows WHERE action = 'resource'
    UNION SELECT name FROM listing_items UNION SELECT server FROM config_rows)
OR kind = 'server' AND id NOT IN (SELECT server FROM old_config_rows UNION SELECT name FROM old_listing_items);

DROP TABLE name_offsets;
DROP TABLE thread_offsets;
DROP TABLE old_sync_state;
DROP TABLE old_names;
DROP TABLE old_models;
DROP TABLE old_config_rows;
DROP TABLE old_session_rows;
DROP TABLE old_threads;
DROP TABLE old_call_rows;
DROP TABLE old_response_rows;
DROP TABLE old_listing_items;
DROP TABLE note_rows;

CREATE INDEX mcp_call_sizes ON call_rows (
    -- All that percentiles need, so that a report passes over the built-in tools' calls.
    thread, position, key, at, tool, is_mcp, result_after_ms, own_duration_ms
) WHERE is_mcp;
CREATE INDEX invocations ON call_rows (
    -- The few calls that name a subagent type, a skill or a server. With IN, each insert would build a table.
    at, tool, action, target, subagent
) WHERE action = 'subagent' OR action = 'skill' OR action = 'resource';
CREATE INDEX events_by_time ON attachment_rows (at, listing, inherited, is_event) WHERE is_event;
CREATE INDEX rebuilds_by_time ON rebuilds (at);
