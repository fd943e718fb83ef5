{{ config(materialized='external', location='price_list.csv') }}
select id, name, price from {{ ref('parts') }}
