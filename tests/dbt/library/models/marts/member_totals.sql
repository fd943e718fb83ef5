{{ config(alias='totals', schema='reports') }}
{#- It's one column for each genre. -#}
{% set columns = [] %}
{% for genre in var('genres') %}
    {% do columns.append("count(*) filter (genre = '" ~ genre ~ "') as " ~ genre ~ "_loans") %}
{% endfor %}

with counted as (
    select member_id, {{ columns | join(', ') }} from {{ ref('book_loans') }} group by 1
)

select m.name, counted.*, '{{ this.schema }}.{{ this.identifier }}' as built_as, {{ branch_names()['N'] }} as branch
from {{ ref('stg_members') }} as m join counted using (member_id)
