-- The size and the kind of error of each call to one server. SQLite has no percentiles.
SELECT n.tool, c.tokens, c.outcome IS 'error' AS has_failed, c.error_kind
FROM thread_facts t CROSS JOIN call_facts c USING (thread) CROSS JOIN names n ON n.id = c.tool
WHERE is_mcp AND at >= :since AND at < :until AND c.tool IN (SELECT id FROM names WHERE server = :server)
    /* model */ /* filter */;
