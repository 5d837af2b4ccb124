-- Each server's calls by client, by project and by machine.
WITH called AS (
    SELECT n.server, t.client, project, machine, session, calls, errors, input_tokens + result_tokens AS tokens,
        cost, calls_without_cost
    FROM call_sums t CROSS JOIN names n ON n.id = t.tool
    WHERE is_total = (:model IS NULL AND t.first_at >= :since AND t.last_at < :until)
        AND from_at >= :since AND to_at < :until AND is_mcp AND n.server = ifnull(:server, n.server)
        /* model */ /* filter */
), dimensions (dimension) AS (VALUES ('client'), ('project'), ('machine'))
SELECT server, dimension, CASE dimension WHEN 'client' THEN client WHEN 'project' THEN project ELSE machine END AS name,
    count(DISTINCT session) AS sessions, sum(calls) AS calls, sum(errors) AS errors, sum(tokens) AS tokens,
    sum(cost) AS cost, sum(calls_without_cost) AS calls_without_cost
FROM called CROSS JOIN dimensions GROUP BY 1, 2, 3;
