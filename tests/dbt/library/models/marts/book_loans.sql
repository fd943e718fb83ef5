{{ config(materialized='ephemeral') }}
select l.*, b.genre from {{ ref('stg_loans') }} as l join {{ ref('stg_books') }} as b using (book_id)
