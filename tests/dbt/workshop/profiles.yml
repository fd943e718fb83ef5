workshop:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: warehouse.duckdb
      config_options:
        allow_unsigned_extensions: true
      attach:
        - path: archive.duckdb
          alias: archive
