select id as member_id, name, email, joined, is_adult, sponsor_id from {{ ref('members') }}
