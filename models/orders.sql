-- @constraint: primary_key(order_id)
-- @constraint: references(customer_id, staging.customers, customer_id)
-- @constraint: in_list(status, 'open, paid, delivered')
-- @constraint: required_if(delivered_on, status = 'delivered')
-- @constraint: whole_cents(total)
-- @audit: row_count(>, 0)
SELECT order_id, customer_id, status, total, ordered_on, delivered_on
FROM 'data/orders.csv'
