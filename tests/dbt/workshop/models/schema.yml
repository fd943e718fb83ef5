models:
  - name: stock
    columns:
      - name: kind
        data_tests:
          - accepted_values:
              arguments: {values: [metal]}
              config: {severity: warn, store_failures: true, alias: other_kinds}
  - name: catalogue
    config:
      contract: {enforced: true}
    columns:
      - name: id
        data_type: integer
        constraints: [{type: primary_key}]
      - name: name
        data_type: varchar
      - name: price
        data_type: double
        constraints: [{type: check, expression: price > 0}]
    versions:
      - v: 1
        columns:
          - {include: all, exclude: [price]}
      - v: 2

unit_tests:
  - name: keeps_each_price
    model: prices
    overrides:
      macros: {is_incremental: false}
    given:
      - input: ref('parts')
        rows:
          - {id: 7, name: hinge, price: 3}
    expect:
      format: csv
      rows: |
        id,price
        7,3
