-- The whole that a server's share of tool context is a part of.
SELECT ifnull(sum(calls), 0) AS calls, ifnull(sum(input_tokens_est + result_tokens_est), 0) AS tokens_est
FROM call_sums t
WHERE is_total = (:model IS NULL AND t.first_at >= :since AND t.last_at < :until) AND from_at >= :since AND to_at < :until /* model */ /* filter */;
