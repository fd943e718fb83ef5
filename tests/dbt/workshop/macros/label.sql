{% macro default__label(text) %}upper({{ text }}){% endmacro %}
