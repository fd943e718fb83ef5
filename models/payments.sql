-- The file holds only the latest payments, so the table keeps the earlier ones.
-- @kind: merge
-- @unique_key: payment_id
-- A payment can arrive before its order, and then waits for it.
-- @quarantine: references(order_id, orders, order_id)
-- @quarantine_limit: 5
-- @constraint: compare(amount, >, 0)
SELECT payment_id, order_id, CAST(amount AS DECIMAL(12, 2)) AS amount, paid_at
FROM 'data/payments.csv'
