seeds:
  - name: slow
    config: {fast: false}
