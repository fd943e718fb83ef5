select count(*) as parts from {{ ref('archived') }}, {{ ref('heavy_units') }}
