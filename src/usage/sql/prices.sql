-- What each model's responses cost, and whether that is at list prices.
SELECT m.name, m.priced_as IS NOT NULL AS is_listed, cost, unpriced,
    iif(unpriced > 0 AND m.priced_as IS NOT NULL,
        (SELECT group_concat(DISTINCT tier) FROM response_rows r WHERE r.model = m.id AND r.cost IS NULL), NULL) AS tiers
FROM (
    SELECT model, sum(cost) AS cost, sum(unpriced) AS unpriced FROM response_sums t
    WHERE (is_total OR t.first_at < :since OR t.last_at >= :until)
        AND is_total = (run_first_at >= :since AND run_last_at < :until)
        AND run_last_at >= :since AND run_first_at < :until AND at >= :since AND at < :until /* filter */
    GROUP BY model
) JOIN models m ON m.id = model
ORDER BY m.name;
