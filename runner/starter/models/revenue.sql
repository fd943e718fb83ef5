-- @constraint: primary_key(status)
-- @audit: row_count(>, 0)
SELECT status, sum(total) AS revenue
FROM orders
GROUP BY status
