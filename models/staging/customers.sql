-- @constraint: primary_key(customer_id)
-- @constraint: unique(email) where email IS NOT NULL
--   description: One account for each address
--   tags: pii
--   owner: growth
-- @constraint: email(email)
-- @constraint: matches(country, [A-Z]{2})
-- @warning: null_percent(email, 30)
SELECT customer_id, lower(email) AS email, country, signed_up_on
FROM 'data/customers.csv'
