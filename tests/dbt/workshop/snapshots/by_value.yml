snapshots:
  - name: by_value
    relation: ref('parts')
    config:
      unique_key: id
      strategy: check
      check_cols: [price]
      hard_deletes: new_record
