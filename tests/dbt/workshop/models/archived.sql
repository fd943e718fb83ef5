{{ config(database='archive') }}
select id from {{ ref('parts') }}
