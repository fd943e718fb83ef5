{{ config(materialized='incremental', unique_key='loan_id') }}
select loan_id, member_id, lent_at, fee_cents from {{ ref('stg_loans') }}
{% if is_incremental() %} where lent_at >= (select max(lent_at) from {{ this }}) {% endif %}
