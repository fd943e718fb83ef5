{% set answer = run_query('select distinct kind from ' ~ ref('stock') ~ ' order by 1') %}
{% set parts = ref('parts') %}
{% call statement('dearest', fetch_result=true) %}select max(changed_at) as latest from {{ parts }}{% endcall %}
select
{% if execute %}
  {% for kind in answer.columns[0].values() %}count(*) filter (kind = '{{ kind }}') as {{ kind }},{% endfor %}
  '{{ load_result('dearest').table.rows[0]['latest'] + modules.datetime.timedelta(days=1) }}' as next_day,
  {% for column in adapter.get_columns_in_relation(ref('stock')) %}'{{ column.data_type }}' as type_of_{{ column.name }},{% endfor %}
  '{{ graph.nodes.values() | selectattr('resource_type', 'equalto', 'seed') | map(attribute='name') | sort | join(' ') }}' as seeds,
{% endif %}
  '{{ model.unique_id }} {{ config.get('materialized') }}' as own
from {{ ref('stock') }}
