-- Repeat an order_id in data/orders.csv and run again: this table keeps its rows, and revenue is skipped.
-- @constraint: primary_key(order_id)
-- @constraint: in_list(status, 'open, paid')
-- @constraint: compare(total, >=, 0)
SELECT order_id, status, CAST(total AS DECIMAL(12, 2)) AS total
FROM 'data/orders.csv'
