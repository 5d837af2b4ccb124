-- What the client added to each thread's context.
SELECT thread, position, at, listing, tokens, cost FROM thread_facts t CROSS JOIN attachment_rows USING (thread)
WHERE is_mcp >= ifnull(:only_mcp, 0) /* filter */;
