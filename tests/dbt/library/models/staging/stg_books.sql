{{ config(materialized='ephemeral') }}
select id as book_id, title, genre from {{ source('catalogue', 'titles') }} -- ends in a comment
