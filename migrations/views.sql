-- Every view and trigger. They hold no data, so they are made again whenever this file changes.
-- The first six are this program's own, and may change. The others are documented, and stay.

CREATE VIEW thread_facts AS SELECT
    t.id AS thread,                                                           -- threads.id
    t.session,                                                                -- session_rows.id
    t.agent,                                                                  -- the subagent's id; '' for the main line
    t.is_ordered,                                                             -- 0 for fragments
    t.first_at,                                                               -- none of its rows is earlier
    t.last_at,                                                                -- none of its rows is later
    t.block_tokens,                                                           -- its startup block, if it started fresh
    t.block_at,                                                               -- time of its first prompt, if so
    t.block_position,                                                         -- position of that prompt
    s.session_id,                                                             -- the client's id for the session
    s.client,                                                                 -- clients.id
    s.project,                                                                -- the session's project
    s.machine,                                                                -- machines.id
    s.is_local,                                                               -- 1 if this database's own sync saw it
    s.is_automated                                                            -- 1 if only a script drove it
-- Only an outer join is left out where it is not used. A thread lacks its session only after a DELETE by hand.
FROM threads t LEFT JOIN session_rows s ON s.id = t.session;

CREATE VIEW call_facts AS SELECT
    c.*,                                                                      -- the columns of call_rows
    (c.input_chars + 3) / 4 AS input_tokens_est,                              -- characters / 4
    ifnull((c.result_chars + 3) / 4 + 1500 * c.result_images, 0) AS result_tokens_est, -- likewise, plus 1,500 an image
    c.input_tokens + ifnull(c.result_tokens, 0) AS tokens,                    -- input and result
    ifnull(c.outcome <> 'ok', 0) AS is_error,                                 -- 1 for an error or a refusal
    coalesce(c.own_duration_ms, iif(c.result_after_ms >= 0, c.result_after_ms, NULL)) AS duration_ms, -- call to result
    (SELECT (c.input_tokens + ifnull(c.result_tokens, 0)) * (x.requests - c.requests_before)
     FROM contexts x WHERE x.thread = c.thread AND x.number = c.context) AS carried_tokens, -- tokens, times the requests that held them
    iif(c.rate_offset IS NULL, c.write_cost,
        (SELECT ifnull(c.write_cost, 0) + (c.input_tokens + ifnull(c.result_tokens, 0)) * (x.rate_sum + c.rate_offset) / 1000
         FROM contexts x WHERE x.thread = c.thread AND x.number = c.context)) AS cost -- nanodollars for writing and carrying
FROM call_rows c WHERE c.tool IS NOT NULL;

CREATE VIEW response_facts AS SELECT
    r.*,                                                                      -- the columns of response_rows
    r.cache_write_5m + r.cache_write_1h AS cache_write,                       -- tokens written to the cache
    r.input + r.cache_read + r.cache_write_5m + r.cache_write_1h AS prompt,   -- tokens of context
    r.kind IS NOT 'advisor' AND r.kind IS NOT 'attempt' AS is_whole           -- 0 for a part of another response
FROM response_rows r;

CREATE VIEW call_sums AS SELECT
    t.*,                                                                      -- the columns of thread_facts
    1 AS is_total,                                                            -- 1 for a thread's total of a tool, 0 for one call; take one kind for each thread
    s.first_at AS from_at,                                                    -- time of the first call
    s.last_at AS to_at,                                                       -- time of the last
    s.tool, s.is_mcp, s.calls, s.errors, s.denied, s.oversized,               -- these and the rest are as in tool_totals
    s.input_tokens_est, s.result_tokens_est, s.input_tokens, s.result_tokens, -- sizes
    s.measured_tokens, s.carried_tokens, s.cost, s.calls_without_cost,        -- what is measured, carried and paid
    NULL AS model                                                             -- models.id, for one call
FROM thread_facts t CROSS JOIN tool_totals s ON s.thread = t.thread
UNION ALL SELECT t.*, 0, c.at, c.at, c.tool, c.is_mcp, 1, c.is_error, c.outcome IS 'denied', c.oversized IS 1,
    c.input_tokens_est, c.result_tokens_est, c.input_tokens, ifnull(c.result_tokens, 0),
    ifnull(c.measured_tokens, 0), c.carried_tokens, c.cost, c.write_cost IS NULL AND c.rate_offset IS NULL, c.model
FROM thread_facts t CROSS JOIN call_facts c ON c.thread = t.thread;

CREATE VIEW response_sums AS SELECT
    t.*,                                                                      -- the columns of thread_facts
    1 AS is_total,                                                            -- 1 for a run in spend, 0 for one response; take one kind for each run
    s.first_at AS run_first_at, s.last_at AS run_last_at,                     -- the ends of that run
    s.first_at AS at,                                                         -- time of its first response
    s.model, s.responses, s.unpriced,                                         -- these and the rest are as in spend
    s.input, s.output, s.cache_write, s.cache_read, s.cost,                   -- tokens and cost
    1.0 AS share,                                                             -- the part of the following that falls to this row
    s.startup_block, s.mcp_calls, s.built_in_calls, s.model_output,           -- the run's causes
    s.user_input, s.cache_rebuilds, s.compaction,                             -- its further causes
    s.block_cost, s.output_cost, s.unlogged_cost                              -- its other costs
FROM thread_facts t CROSS JOIN spend s ON s.thread = t.thread
UNION ALL SELECT t.*, 0, s.first_at, s.last_at, r.at, r.model, r.is_whole, r.cost IS NULL,
    r.input, r.output, r.cache_write, r.cache_read, r.cost, ifnull(1.0 * r.cost / s.cost, 0),
    s.startup_block, s.mcp_calls, s.built_in_calls, s.model_output, s.user_input, s.cache_rebuilds, s.compaction,
    s.block_cost, s.output_cost, s.unlogged_cost
FROM thread_facts t CROSS JOIN spend s ON s.thread = t.thread
CROSS JOIN response_facts r ON r.thread = t.thread AND r.position BETWEEN s.position AND s.last_position AND r.model = s.model;

CREATE VIEW listed_servers AS SELECT
    i.listing,                                                                -- listing_items.listing
    n.server,                                                                 -- normalised and aliased
    n.tool,                                                                   -- one of its tools, if the item is one
    CASE WHEN i.kind IN ('pending', 'needs_auth', 'failed') THEN i.kind
         WHEN i.kind = 'connect_failed' THEN 'failed' ELSE 'loaded' END AS state -- what the item shows of the server
FROM listing_items i CROSS JOIN names n ON n.id = i.name
WHERE n.server IS NOT NULL AND i.kind <> 'command';

CREATE VIEW sessions AS SELECT
    s.session_id AS id,                                                       -- the client's id for the session
    s.client,                                                                 -- the coding agent, as `--client` takes it
    (SELECT is_time_approximate FROM clients WHERE id = s.client) AS is_time_approximate, -- 1 if its records bear the time of the prompt before them
    m.name AS machine,                                                        -- the machine's name
    s.machine AS machine_id,                                                  -- its stable id
    s.project,                                                                -- the first working directory, or that worktree's repository
    strftime('%Y-%m-%dT%H:%M:%fZ', s.started_at / 1000.0, 'unixepoch') AS started_at, -- its earliest line
    strftime('%Y-%m-%dT%H:%M:%fZ', s.ended_at / 1000.0, 'unixepoch') AS ended_at,     -- its latest line
    s.is_automated                                                            -- 1 if only a script drove it; null if the client does not say
FROM session_rows s JOIN machines m ON m.id = s.machine;

CREATE VIEW tool_calls AS SELECT
    c.call_id AS id,                                                          -- the client's id for the call
    t.session_id,                                                             -- sessions.id; a subagent counts as its parent
    nullif(t.agent, '') AS agent_id,                                          -- the subagent that made it, if any
    t.client,                                                                 -- the coding agent
    t.project,                                                                -- the session's project
    strftime('%Y-%m-%dT%H:%M:%fZ', c.at / 1000.0, 'unixepoch') AS called_at,  -- time of the call
    (SELECT is_time_approximate FROM clients WHERE id = t.client) AS is_time_approximate, -- 1 if that is its prompt's time
    n.server,                                                                 -- null for a built-in tool
    n.tool,                                                                   -- without the server
    c.input_tokens_est,                                                       -- estimated: characters / 4
    c.result_tokens_est,                                                      -- likewise, plus 1,500 an image; 0 without a result
    c.input_tokens,                                                           -- estimated with the model's characters per token
    c.result_tokens,                                                          -- measured where possible, else estimated likewise
    c.measured_tokens IS NOT NULL AS is_measured,                             -- 1 if result_tokens is measured
    c.carried_tokens,                                                         -- input and result, times the later requests that held them
    c.cost / 1e9 AS cost_usd,                                                 -- modelled: writing the call, then carrying call and result
    c.is_error,                                                               -- 1 if the result is an error or a refusal
    c.outcome,                                                                -- 'ok', 'error' or 'denied'; null without a result
    c.oversized,                                                              -- 1 if the client cut the result or moved it to a file
    c.duration_ms,                                                            -- call to result, waits for permission included
    c.action,                                                                 -- 'read', 'edit', 'search', 'shell', …; null for others
    (SELECT name FROM names WHERE id = c.target) AS target,                   -- its file, skill, subagent type or server
    c.error_kind,                                                             -- the class or code of its error
    d.day,                                                                    -- the date of called_at; a filter on it reads only those days
    (SELECT name FROM machines WHERE id = t.machine) AS machine               -- the machine's name
FROM thread_days d
CROSS JOIN thread_facts t ON t.thread = d.thread AND t.session_id IS NOT NULL
CROSS JOIN call_facts c ON c.thread = d.thread AND c.position BETWEEN d.first_position AND d.last_position
    AND c.at >= d.starts_at AND c.at < d.starts_at + 86400000
CROSS JOIN names n ON n.id = c.tool;

CREATE VIEW responses AS SELECT
    t.session_id,                                                             -- sessions.id
    nullif(t.agent, '') AS agent_id,                                          -- the subagent that asked, if any
    t.client,                                                                 -- the coding agent
    t.project,                                                                -- the session's project
    strftime('%Y-%m-%dT%H:%M:%fZ', r.at / 1000.0, 'unixepoch') AS responded_at, -- time of its earliest line
    (SELECT is_time_approximate FROM clients WHERE id = t.client) AS is_time_approximate, -- 1 if that is its prompt's time
    m.name AS model,                                                          -- as logged
    r.kind IS 'advisor' AS is_advisor,                                        -- 1 for an advisor model's part of a response
    r.tier IS 'fast' AS is_fast,                                              -- 1 in fast mode
    r.input AS input_tokens,                                                  -- measured, uncached
    r.output AS output_tokens,                                                -- measured
    r.cache_read AS cache_read_input_tokens,                                  -- measured
    r.cache_write AS cache_creation_input_tokens,                             -- measured
    r.cache_write_1h AS cache_creation_1h_input_tokens,                       -- the part of those cached for an hour
    r.web_searches,                                                           -- searches run by the API
    r.cost / 1e9 AS cost_usd,                                                 -- at API list prices; null for an unpriced model
    r.cost IS NOT NULL AND m.priced_as IS NULL AS is_client_cost,             -- 1 if cost_usd is the client's own figure instead
    ifnull(r.kind, 'turn') AS kind,                                           -- 'turn', 'compaction', 'aside', 'advisor' or 'attempt'
    ifnull(r.tier, 'standard') AS tier,                                       -- 'standard', 'fast', 'priority' or 'flex'
    d.day,                                                                    -- the date of responded_at; a filter on it reads only those days
    (SELECT name FROM machines WHERE id = t.machine) AS machine               -- the machine's name
FROM thread_days d
CROSS JOIN thread_facts t ON t.thread = d.thread AND t.session_id IS NOT NULL
CROSS JOIN response_facts r ON r.thread = d.thread AND r.position BETWEEN d.first_position AND d.last_position
    AND r.at >= d.starts_at AND r.at < d.starts_at + 86400000
CROSS JOIN models m ON m.id = r.model;

CREATE VIEW server_loads AS SELECT
    t.session_id,                                                             -- sessions.id
    t.client,                                                                 -- the coding agent
    t.project,                                                                -- the session's project
    strftime('%Y-%m-%dT%H:%M:%fZ', a.at / 1000.0, 'unixepoch') AS loaded_at,  -- when the client listed the server
    l.server,                                                                 -- normalised and aliased
    l.state,                                                                  -- 'loaded', 'pending', 'needs_auth' or 'failed'
    d.day,                                                                    -- the date of loaded_at; a filter on it reads only those days
    (SELECT name FROM machines WHERE id = t.machine) AS machine               -- the machine's name
FROM thread_days d
CROSS JOIN thread_facts t ON t.thread = d.thread AND t.session_id IS NOT NULL
CROSS JOIN attachment_rows a ON a.thread = d.thread AND a.position BETWEEN d.first_position AND d.last_position
    AND a.at >= d.starts_at AND a.at < d.starts_at + 86400000
JOIN (SELECT DISTINCT listing, server, state FROM listed_servers) l ON l.listing = a.listing;

CREATE VIEW configured_servers AS SELECT
    n.server,                                                                 -- normalised and aliased
    n.name,                                                                   -- as configured
    c.client,                                                                 -- the coding agent
    m.name AS machine,                                                        -- the machine's name
    c.scope,                                                                  -- 'user', 'project', '.mcp.json', 'plugin', 'managed' or 'profile'
    nullif(c.project, '') AS project,                                         -- where it applies; null for everywhere
    iif(c.state = 'disabled', 'disabled', 'enabled') AS state,                -- what the entry says
    c.file                                                                    -- the file that says it
FROM config_rows c JOIN names n ON n.id = c.server JOIN machines m ON m.id = c.machine;

-- After a DELETE by another program, the totals are worked out again from the rows that are left.

CREATE TRIGGER machines_deleted AFTER DELETE ON machines
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER names_deleted AFTER DELETE ON names
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER models_deleted AFTER DELETE ON models
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER session_rows_deleted AFTER DELETE ON session_rows
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER threads_deleted AFTER DELETE ON threads
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER call_rows_deleted AFTER DELETE ON call_rows
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER response_rows_deleted AFTER DELETE ON response_rows
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER attachment_rows_deleted AFTER DELETE ON attachment_rows
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER thread_days_deleted AFTER DELETE ON thread_days
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER contexts_deleted AFTER DELETE ON contexts
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER tool_totals_deleted AFTER DELETE ON tool_totals
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER spend_deleted AFTER DELETE ON spend
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;

CREATE TRIGGER rebuilds_deleted AFTER DELETE ON rebuilds
BEGIN INSERT OR IGNORE INTO meta (key, value) VALUES ('needs_rebuild', 1); END;
