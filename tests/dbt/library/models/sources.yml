version: 2

sources:
  - name: catalogue
    meta:
      external_location: "files/{identifier}.csv"
    tables:
      - name: titles
        identifier: books
        columns:
          - name: id
            tests: [unique, not_null]
