-- The bill, in runs of one thread's responses from one model within a quarter of an hour.
-- A run that an end of the window cuts gives its responses, each with its share of the run's causes.
SELECT thread, session, model, at, responses, unpriced, input, output, cache_write, cache_read, cost, share,
    startup_block, mcp_calls, built_in_calls, model_output, user_input, cache_rebuilds, compaction,
    block_cost, output_cost, unlogged_cost
FROM response_sums t
WHERE (is_total OR t.first_at < :since OR t.last_at >= :until)
    AND is_total = (run_first_at >= :since AND run_last_at < :until)
    AND run_last_at >= :since AND run_first_at < :until AND at >= :since AND at < :until /* model */ /* filter */;
