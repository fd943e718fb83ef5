{% macro in_cents(amount, type='integer') -%}
    {{ return(adapter.dispatch('in_cents')(amount, type=type)) }}
{%- endmacro %}

{% macro default__in_cents(amount, type) %}not for this warehouse{% endmacro %}

{% macro duckdb__in_cents(amount, type) %}cast({{ amount }} * 100 as {{ type }}){% endmacro %}

{% macro branch_names() %}
    {% set names = {} %}
    {% do names.update({'N': "'North'"}) %}
    {% do return(names) %}
{% endmacro %}
