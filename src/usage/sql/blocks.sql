-- Each thread's startup block, and the part of that block's cost which falls in the window.
SELECT thread, session, client, project, machine, agent = '' AS is_main, is_automated IS 1 AS is_automated,
    block_tokens, block_at, block_position,
    iif(:model IS NULL AND first_at >= :since AND last_at < :until, 1.0, (
        SELECT ifnull(total(iif(s.last_at >= :since AND s.first_at < :until /* model */, s.block_cost, 0)) / total(s.block_cost), 0)
        FROM spend s WHERE s.thread = t.thread)) AS window_share
FROM thread_facts t
WHERE last_at >= :since AND first_at < :until /* filter */
    AND (:model IS NULL OR EXISTS (SELECT 1 FROM spend WHERE thread = t.thread /* model */));
