-- Each call, for percentiles and for the sets of sessions that called a tool or a server.
SELECT tool, session, duration_ms FROM thread_facts t CROSS JOIN call_facts USING (thread)
WHERE at >= :since AND at < :until /* is_mcp */ /* model */ /* filter */;
