with days as ({{ dbt.date_spine('day', "date '2025-12-20'", "date '2026-01-20'") }})

select date_day,
    {% for part in ['day', 'week', 'month'] -%}
        {{ dbt.datediff("date '2026-01-06'", 'date_day', part) }} as {{ part }}s,
    {% endfor -%}
    {{ dbt.last_day('date_day', 'quarter') }} as quarter_end,
    {{ dbt.dateadd('quarter', -1, 'date_day') }} as a_quarter_ago,
    {{ dbt.hash(dbt.concat(['date_day::text', dbt.string_literal('x')])) }} as hashed,
    {{ dbt.split_part('date_day::text', "'-'", 2) }} as month_text,
    {{ dbt.safe_cast("'1.5'", dbt.type_numeric()) }} as exact, {{ dbt.cast('1.5', dbt.type_float()) }} as inexact,
    {{ dbt.safe_cast("'x'", dbt.type_int()) }} as unreadable,
    '{{ [1, none, true] }} {{ 7 / 2 }} {{ 7 // 2 }} {{ "a,b".split(",") | last | upper }}' as printed
from days
