-- By how much the client's own total exceeds the logged responses, for each session that ended in the window.
-- A fork's total includes its parent's, so only sessions that started fresh count.
SELECT t.session, iif(theirs.tokens > ours.tokens, max(theirs.cost - ours.cost, 0), 0) AS excess
FROM thread_facts t
JOIN (SELECT session, sum(tokens) AS tokens, sum(cost) AS cost FROM client_totals GROUP BY session) theirs USING (session)
JOIN (
    SELECT session, sum(input + output + cache_write + cache_read) AS tokens, sum(cost) AS cost, sum(unpriced) AS unpriced
    FROM threads CROSS JOIN spend ON thread = id
    WHERE session IN (SELECT session FROM client_totals) GROUP BY session
) ours USING (session)
WHERE :model IS NULL AND t.agent = '' AND t.block_at IS NOT NULL AND ours.unpriced = 0
    AND t.last_at >= :since AND t.last_at < :until /* filter */;
