-- How often each skill was called by the model, and typed by the person.
SELECT n.name, sum(NOT is_typed) AS calls, sum(is_typed) AS typed
FROM (
    SELECT target AS name, 0 AS is_typed FROM thread_facts t CROSS JOIN call_rows INDEXED BY invocations USING (thread)
    WHERE action IN ('subagent', 'skill', 'resource') AND action = 'skill' AND at >= :since AND at < :until /* filter */
    UNION ALL
    SELECT i.name, 1 FROM thread_facts t CROSS JOIN attachment_rows USING (thread) CROSS JOIN listing_items i USING (listing)
    WHERE i.kind = 'command' AND NOT inherited AND at >= :since AND at < :until /* filter */
) used JOIN names n ON n.id = used.name
GROUP BY n.name ORDER BY count(*) DESC, n.name;
