-- What was called, typed, attached or read as a skill, and in which project.
WITH skill_files AS MATERIALIZED (SELECT id FROM names WHERE kind = 'label' AND name GLOB '*/SKILL.md')
SELECT project, n.name, n.server, n.tool, action
FROM (
    SELECT DISTINCT project, tool AS name, NULL AS action
    FROM thread_facts t CROSS JOIN tool_totals s USING (thread)
    WHERE is_mcp >= :only_mcp AND s.last_at >= :since /* filter */
    UNION ALL SELECT DISTINCT project, target, action
    FROM call_rows INDEXED BY invocations CROSS JOIN thread_facts t USING (thread)
    WHERE (action = 'subagent' OR action = 'skill' OR action = 'resource') AND NOT (:only_mcp AND action = 'subagent')
        AND at >= :since /* filter */
    UNION ALL SELECT DISTINCT project, i.name,
        CASE i.kind WHEN 'command' THEN 'skill' WHEN 'main_agent' THEN 'subagent' ELSE 'resource' END
    FROM attachment_rows CROSS JOIN thread_facts t USING (thread)
    CROSS JOIN listing_items i USING (listing)
    WHERE is_event AND i.kind IN ('command', 'resource', 'main_agent') AND at >= :since /* filter */
    UNION ALL SELECT DISTINCT project, target, 'read'
    FROM thread_facts t CROSS JOIN call_rows USING (thread)
    WHERE NOT :only_mcp AND (SELECT count(*) FROM skill_files) > 0 AND target IN skill_files
        AND action <> 'edit' AND at >= :since /* filter */
) used CROSS JOIN names n ON n.id = used.name;
