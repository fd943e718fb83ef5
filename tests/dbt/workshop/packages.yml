packages:
  - local: dbt_packages/toolbox
