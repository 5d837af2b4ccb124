-- The requests that wrote cached context again, the dearest first.
SELECT t.session_id, nullif(t.agent, '') AS agent_id, r.at, r.cause, r.tokens, r.cost
FROM rebuilds r CROSS JOIN thread_facts t ON r.thread = t.thread
WHERE r.at >= :since AND r.at < :until /* filter */
    AND (:model IS NULL OR EXISTS (SELECT 1 FROM response_rows WHERE thread = r.thread AND position = r.position /* model */))
ORDER BY r.cost DESC, r.at, t.session_id;
