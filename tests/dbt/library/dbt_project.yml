# A lending library, written to use much of dbt. `make test-dbt` builds it with both tools and compares them.
name: library
version: "1.0"
profile: library

vars:
  loan_days: 21
  library:
    genres: [crime, poetry, travel]

seeds:
  library:
    +schema: raw
    branches:
      +delimiter: ";"
      +column_types: { postcode: varchar }

models:
  library:
    staging:
      +schema: staging
      +tags: [staging]
    marts:
      materialized: table
      retired:
        +enabled: "{{ (target.name == 'prod') | as_bool }}"
