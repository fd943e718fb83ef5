select unit from {{ ref('units') }} where grams > 1
