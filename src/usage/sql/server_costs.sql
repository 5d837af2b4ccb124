-- What the calls to each MCP server cost, the dearest first.
SELECT n.server, sum(calls) AS calls, sum(cost) AS cost, sum(calls_without_cost) AS calls_without_cost
FROM call_sums t CROSS JOIN names n ON n.id = t.tool
WHERE is_total = (t.first_at >= :since AND t.last_at < :until) AND from_at >= :since AND to_at < :until
    AND is_mcp /* filter */
GROUP BY n.server ORDER BY sum(cost) DESC, n.server;
