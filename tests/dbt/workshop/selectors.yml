selectors:
  - name: stock
    definition:
      union:
        - {method: fqn, value: stock, parents: true}
        - exclude:
            - {method: resource_type, value: test}
