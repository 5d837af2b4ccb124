-- Calls over time. A thread that lies within one local day of the window gives its stored totals.
SELECT session, from_at AS at, tool, calls, input_tokens + result_tokens AS tokens, cost, calls_without_cost
FROM call_sums t
WHERE is_total = (:model IS NULL AND t.first_at >= :since AND t.last_at < :until
        AND date(t.first_at / 1000, 'unixepoch', 'localtime') = date(t.last_at / 1000, 'unixepoch', 'localtime'))
    AND from_at >= :since AND to_at < :until AND is_mcp >= (:server IS NOT NULL) /* model */ /* filter */;
