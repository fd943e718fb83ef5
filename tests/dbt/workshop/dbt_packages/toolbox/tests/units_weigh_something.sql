select * from {{ ref('units') }} where grams <= 0
