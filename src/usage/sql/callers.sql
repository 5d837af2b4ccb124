-- How many sessions called each MCP tool, and each server (tool is null).
WITH called AS (
    SELECT n.server, n.tool, session FROM call_sums t CROSS JOIN names n ON n.id = t.tool
    WHERE is_total = (t.first_at >= :since AND t.last_at < :until) AND from_at >= :since AND to_at < :until
        AND is_mcp /* filter */
)
SELECT server, NULL AS tool, count(DISTINCT session) AS sessions FROM called GROUP BY server
UNION ALL SELECT server, tool, count(DISTINCT session) FROM called GROUP BY server, tool;
