{{ config(
    materialized='incremental', incremental_strategy='merge', unique_key='id',
    merge_update_columns=['price'], incremental_predicates=['DBT_INTERNAL_DEST.id > 0']
) }}
select id, name, price from {{ ref('parts') }}
