-- Each machine, with the time of its latest data, in the window or not.
SELECT id, name, (
    SELECT t.last_at FROM thread_facts t WHERE t.machine = m.id ORDER BY t.last_at DESC LIMIT 1
) AS last_data
FROM machines m
WHERE ifnull(:machine, id) IN (id, name)
ORDER BY name, id;
