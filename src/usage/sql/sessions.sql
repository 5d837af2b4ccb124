-- The sessions with a call or a response in the window. No others are counted.
SELECT id AS session, session_id, client, project, machine FROM session_rows
WHERE id IN (
    SELECT session FROM thread_facts t
    WHERE (:model IS NULL AND block_at >= :since AND block_at < :until
        OR EXISTS (SELECT 1 FROM spend WHERE thread = t.thread AND first_at >= :since AND first_at < :until /* model */)
        OR EXISTS (SELECT 1 FROM response_rows WHERE thread = t.thread AND at >= :since AND at < :until /* model */)
        OR EXISTS (SELECT 1 FROM call_facts WHERE thread = t.thread AND at >= :since AND at < :until /* model */)) /* filter */);
