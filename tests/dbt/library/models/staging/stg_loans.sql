with loans as (select * from {{ ref('library', 'loans') }})

select id as loan_id, member_id, book_id, lent_at, {{ in_cents('fee') }} as fee_cents, renewed,
    {{ dbt.dateadd('day', var('loan_days'), 'lent_at') }} as due_at
from loans
