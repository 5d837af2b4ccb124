-- The whole that a server's share of tool context is a part of.
SELECT ifnull(sum(calls), 0) AS calls, ifnull(sum(tokens_est), 0) AS tokens_est
FROM (
    SELECT calls, tokens_est FROM thread_facts t CROSS JOIN threads ON id = thread
    WHERE :model IS NULL AND t.first_at >= :since AND t.last_at < :until /* filter */
    UNION ALL SELECT 1, input_tokens_est + result_tokens_est FROM thread_facts t CROSS JOIN call_facts USING (thread)
    WHERE NOT (:model IS NULL AND t.first_at >= :since AND t.last_at < :until)
        AND at >= :since AND at < :until /* model */ /* filter */
);
