-- How often each skill was called by the model, and typed by the person.
SELECT n.name, sum(NOT is_typed) AS calls, sum(is_typed) AS typed
FROM (
    SELECT target AS name, 0 AS is_typed FROM call_rows INDEXED BY invocations CROSS JOIN thread_facts t USING (thread)
    WHERE action = 'skill' AND at >= :since AND at < :until /* filter */
    UNION ALL
    SELECT i.name, 1 FROM attachment_rows CROSS JOIN thread_facts t USING (thread) CROSS JOIN listing_items i USING (listing)
    WHERE is_event AND i.kind = 'command' AND NOT inherited AND at >= :since AND at < :until /* filter */
) used JOIN names n ON n.id = used.name
GROUP BY n.name ORDER BY count(*) DESC, n.name;
