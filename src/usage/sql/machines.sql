-- Each machine that has history, with the time of its latest data, in the window or not.
SELECT id, name, (SELECT max(ended_at) FROM session_rows WHERE machine = m.id) AS last_data,
    (SELECT count(*) FROM machines WHERE name = m.name) > 1 AS is_name_shared
FROM machines m
WHERE ifnull(:machine, id) IN (id, name) AND last_data IS NOT NULL
ORDER BY name, id;
