select * from {{ ref('catalogue', v=1) }} union all by name select * from {{ ref('catalogue') }}
