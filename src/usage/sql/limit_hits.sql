-- Each time that a plan's limit was met. Its name is the length of the limit's window in minutes.
SELECT t.session_id, t.client, t.machine, a.at, nullif(CAST(n.name AS INTEGER), 0) AS window_minutes
FROM attachment_rows a CROSS JOIN thread_facts t USING (thread) CROSS JOIN listing_items i USING (listing)
CROSS JOIN names n ON n.id = i.name
WHERE is_event AND i.kind = 'limit_hit' AND NOT a.inherited AND a.at >= :since AND a.at < :until /* filter */
ORDER BY t.client, t.machine, window_minutes, a.at, t.session_id;
