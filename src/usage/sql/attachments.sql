-- What the client added to each thread's context, a thread at a time and in the order of its arrival.
SELECT thread, position, at, listing, tokens, cost FROM thread_facts t CROSS JOIN attachment_rows USING (thread)
WHERE is_mcp >= ifnull(:only_mcp, 0) /* filter */;
