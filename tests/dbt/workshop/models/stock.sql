{{ config(
    pre_hook="insert into hook_log values ('before {{ this.name }}')",
    post_hook=["delete from {{ this }} where price < 0.1", after_commit("insert into hook_log values ('after')")],
    sql_header="create or replace temp macro gross(x) as x * 1.25;"
) }}
select id, {{ toolbox.label('name') }} as name, kind, price, gross(price) as gross from {{ ref('parts') }}
