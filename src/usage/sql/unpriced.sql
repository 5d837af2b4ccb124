-- The threads with requests whose cost is unknown.
SELECT DISTINCT thread FROM thread_facts t CROSS JOIN spend s USING (thread)
WHERE s.unpriced > 0 AND s.last_at >= :since AND s.first_at < :until /* model */ /* filter */;
