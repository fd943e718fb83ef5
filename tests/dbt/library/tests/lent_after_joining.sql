select loan_id
from {{ ref('stg_loans') }} join {{ ref('stg_members') }} using (member_id)
where lent_at < joined
