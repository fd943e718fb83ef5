library:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: "{{ env_var('LIBRARY_DATABASE', 'warehouse.duckdb') }}"
      threads: 2
      settings: { TimeZone: UTC }
    prod:
      type: duckdb
      path: "{{ env_var('NEVER_SET') }}"
