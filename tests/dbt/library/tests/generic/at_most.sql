{% test at_most(model, column_name, limit_cents) %}
    select * from {{ model }} where {{ column_name }} > {{ limit_cents }}
{% endtest %}
