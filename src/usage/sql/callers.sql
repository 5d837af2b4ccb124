-- The sessions, clients and machines that called each MCP tool, and each server (tool is null).
WITH called AS (
    SELECT n.server, n.tool, session, t.client, machine FROM call_sums t CROSS JOIN names n ON n.id = t.tool
    WHERE is_total = (:model IS NULL AND t.first_at >= :since AND t.last_at < :until) AND from_at >= :since AND to_at < :until
        AND is_mcp /* model */ /* filter */
), levels (is_tool) AS (VALUES (0), (1))
SELECT server, iif(is_tool, tool, NULL) AS tool, count(DISTINCT session) AS sessions,
    group_concat(DISTINCT client) AS clients, group_concat(DISTINCT machine) AS machines
FROM called CROSS JOIN levels GROUP BY 1, 2;
