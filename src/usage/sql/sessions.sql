-- The sessions with a call or a response in the window. No others are counted.
SELECT id AS session, session_id, client, project, machine FROM session_rows
WHERE id IN (
    SELECT session FROM thread_facts t
    WHERE iif(:model IS NULL AND t.first_at >= :since AND t.last_at < :until,
        block_at IS NOT NULL OR (SELECT calls FROM threads WHERE id = t.thread) > 0
            OR EXISTS (SELECT 1 FROM spend WHERE thread = t.thread),
        EXISTS (SELECT 1 FROM response_rows WHERE thread = t.thread AND at >= :since AND at < :until /* model */)
            OR EXISTS (SELECT 1 FROM call_facts WHERE thread = t.thread AND at >= :since AND at < :until /* model */))
        /* filter */);
