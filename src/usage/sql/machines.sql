-- Each machine that has history, with the time of its latest data, in the window or not.
SELECT id, name, last_data
FROM (SELECT machine, max(ended_at) AS last_data FROM session_rows GROUP BY machine) JOIN machines ON id = machine
WHERE ifnull(:machine, id) IN (id, name)
ORDER BY name, id;
