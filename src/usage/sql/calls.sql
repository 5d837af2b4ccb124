-- The calls of each tool, of each server (tool is null) and of all (level is 'all').
-- A thread that lies wholly in the window gives its stored totals; any other, its calls.
WITH by_name AS (
    SELECT tool AS name, sum(calls) AS calls, sum(errors) AS errors, sum(denied) AS denied,
        sum(oversized) AS oversized, sum(input_tokens_est) AS input_tokens_est,
        sum(result_tokens_est) AS result_tokens_est, sum(input_tokens) AS input_tokens,
        sum(result_tokens) AS result_tokens, sum(measured_tokens) AS measured_tokens,
        sum(carried_tokens) AS carried_tokens, sum(cost) AS cost, sum(calls_without_cost) AS calls_without_cost,
        min(from_at) AS first, max(to_at) AS last
    FROM call_sums t
    WHERE is_total = (:model IS NULL AND t.first_at >= :since AND t.last_at < :until) AND from_at >= :since AND to_at < :until
        AND is_mcp >= ifnull(:only_mcp, 0) /* model */ /* filter */
    GROUP BY tool
), levels (level) AS (VALUES ('tool'), ('server'), ('all'))
SELECT level, iif(level = 'all', NULL, n.server) AS server, iif(level = 'tool', n.tool, NULL) AS tool,
    sum(calls) AS calls, sum(errors) AS errors, sum(denied) AS denied, sum(oversized) AS oversized,
    sum(input_tokens_est) AS input_tokens_est, sum(result_tokens_est) AS result_tokens_est,
    sum(input_tokens) AS input_tokens, sum(result_tokens) AS result_tokens, sum(measured_tokens) AS measured_tokens,
    sum(carried_tokens) AS carried_tokens, sum(cost) AS cost, sum(calls_without_cost) AS calls_without_cost,
    min(first) AS first, max(last) AS last
FROM by_name CROSS JOIN names n ON n.id = by_name.name, levels
WHERE :server IS NULL OR n.server = :server
GROUP BY 1, 2, 3
ORDER BY sum(input_tokens + result_tokens) DESC, 2, 3;
