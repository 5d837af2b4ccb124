-- The size of each prompt of a session's main line, and any rebuild of the cache that it caused.
SELECT r.position, r.at, r.prompt AS tokens, r.after_compaction,
    b.cause AS rebuild_cause, b.tokens AS rebuild_tokens, b.cost AS rebuild_cost
FROM thread_facts t CROSS JOIN response_facts r USING (thread)
LEFT JOIN rebuilds b ON b.thread = r.thread AND b.position = r.position
WHERE t.agent = '' AND t.is_ordered AND r.kind IS NULL AND r.prompt > 0 /* filter */
ORDER BY r.position;
