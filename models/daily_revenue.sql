-- @constraint: primary_key(ordered_on)
-- @constraint: adds_up_to(share, 100)
-- @warning: sequential(ordered_on)
SELECT ordered_on, sum(total) AS revenue, 100 * revenue / sum(revenue) OVER () AS share
FROM orders
GROUP BY ordered_on
