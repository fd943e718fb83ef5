select name, id from {{ ref('parts') }}
