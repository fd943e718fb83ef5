select id, name, price from {{ ref('parts') }}
