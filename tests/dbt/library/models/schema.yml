version: 2

anchors:
  - &key [unique, not_null]
  - &lenient { severity: warn }

models:
  - name: stg_members
    description: "{{ doc('member') }}"
    columns:
      - name: member_id
        data_tests:
          - unique
          - not_null
          # The parent is built from this model.
          - relationships:
              arguments: { to: "ref('member_totals')", field: member_id }
              config: { where: "member_id < 3" }
      - name: email
        tags: [pii]
        tests:
          - unique
          - not_null:
              config:
                <<: *lenient
      - name: sponsor_id
        tests:
          - relationships: { to: "ref('stg_members')", field: member_id }

  - name: stg_loans
    tests:
      - unique:
          column_name: "book_id || '-' || lent_at"
    columns:
      - name: loan_id
        tests: *key
      - name: member_id
        tests:
          - not_null:
              config: { error_if: ">1", warn_if: ">0" }
          - relationships:
              to: ref('stg_members')
              field: member_id
      - name: book_id
        tests:
          - relationships:
              to: source('catalogue', 'titles')
              field: id
      - name: renewed
        tests:
          - accepted_values:
              values: [Y, N]
      - name: fee_cents
        tests:
          - at_most: { limit_cents: 500 }

  - name: stg_books
    columns:
      - name: genre
        tests:
          - accepted_values:
              values: "{{ var('genres') }}"

  - name: loan_history
    columns:
      - name: loan_id
        tests: *key
      - name: fee_cents
        tests:
          - test_name: accepted_values
            name: known_fees
            values: [0, 25, 150, 200, 900]
            quote: false

  - name: retired
    columns:
      - name: never
        tests: [not_null]
