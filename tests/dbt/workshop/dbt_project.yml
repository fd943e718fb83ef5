name: workshop
profile: workshop
vars:
  code: 12E3
  lunch: 12:30
  is_open: false
dispatch:
  - macro_namespace: toolbox
    search_order: [workshop, toolbox]
on-run-start:
  - create table if not exists hook_log (event varchar)
  - insert into hook_log values ('start')
on-run-end:
  - insert into hook_log values ('end of {{ results | selectattr("node.resource_type", "equalto", "model") | list | length }} models')
models:
  +materialized: table
