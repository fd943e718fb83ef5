{% macro label(text) %}{{ return(adapter.dispatch('label', 'toolbox')(text)) }}{% endmacro %}

{% macro default__label(text) %}lower({{ text }}){% endmacro %}
