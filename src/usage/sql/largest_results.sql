-- The three largest results that a session's main line took in.
SELECT c.position, n.server, n.tool, (SELECT name FROM names WHERE id = c.target) AS target,
    c.result_tokens AS tokens, c.cost
FROM thread_facts t CROSS JOIN call_facts c USING (thread) CROSS JOIN names n ON n.id = c.tool
WHERE t.agent = '' AND t.is_ordered AND c.result_tokens > 0 AND (:server IS NULL OR n.server = :server) /* filter */
ORDER BY c.result_tokens DESC, c.position LIMIT 3;
