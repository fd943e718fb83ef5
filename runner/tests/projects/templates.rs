//! Jinja in a project of rowgate's own.

use super::error_places;
use crate::support::{Sandbox, assert_mentions, model_statuses};

#[test]
fn plain_sql_keeps_its_braces() {
    let texts = [
        "{{1,2},{3,4}}",
        "{{ name }}",
        "{% if x %}",
        "{# x #}",
        "{#",
        "{{ greet(x) }}",
        "Dear {{ ref }}",
    ];
    let list = texts.map(|text| format!("'{text}'")).join(", ");
    let sandbox = Sandbox::with_models(&[
        (
            "a",
            &format!(
                "-- was {{{{ ref('gone') }}}} {{% if\n/* {{# */ SELECT unnest([{list}]) AS text"
            ),
        ),
        ("b", "SELECT cardinality(MAP {{'k': 1}: 2}) AS n"),
    ]);
    sandbox.text(&["run"], 0);
    assert_eq!(sandbox.rows("FROM a"), texts);
    assert_eq!(sandbox.rows("FROM b"), ["1"]);
}

#[test]
fn variables_are_read_in_quotes_and_in_directives() {
    let sandbox = Sandbox::with_models(&[
        (
            "a",
            r#"SELECT '{{ var("code") }}' AS code, '{{ env_var("ROWGATE_NOT_SET", "none") }}' AS place"#,
        ),
        (
            "b",
            "-- @constraint: compare(n, <=, {{ var('most') }})\nSELECT 5 AS n",
        ),
        (
            "c",
            "SELECT {% if var('full') %} 1 {% else %} {{ var('most') + 1 }} {% endif %} AS n",
        ),
    ]);
    sandbox.write("rowgate.toml", "[vars]\nmost = 5\nfull = true");
    sandbox.text(&["run", "--var", "code=007", "--var", "full=false"], 0);
    assert_eq!(sandbox.rows("FROM a, c"), ["007|none|6"]);
    sandbox.text(&["run", "--var", "code=1.10", "--var", "most=4"], 1);
    assert_eq!(sandbox.rows("SELECT code FROM a"), ["1.10"]);
    assert_mentions(
        &sandbox.text(&["run"], 2),
        &["`code` is not set", "--var code="],
    );
}

#[test]
fn a_ref_finds_its_model_past_a_cte_of_that_name() {
    let sandbox = Sandbox::with_models(&[
        (
            "a",
            "WITH z AS (SELECT 0 AS n) SELECT n FROM {{ ref('z') }} UNION ALL FROM {{ ref('deep') }}",
        ),
        (
            "b",
            "-- depends_on: {{ ref('z') }}\n{{ config(alias='bee', schema='warehouse') }} FROM {{ source('raw', 't') }}",
        ),
        ("c", "FROM {{ ref('b') }}"),
        ("staging/deep", "SELECT 2 AS n"),
        ("z", "SELECT 1 AS n"),
    ]);
    sandbox.execute("CREATE SCHEMA raw; CREATE TABLE raw.t AS SELECT 3 AS n");
    let report = sandbox.json(&["run", "+c"], 0);
    assert_eq!(
        Vec::from_iter(model_statuses(&report).into_keys()),
        ["b", "c", "z"]
    );
    sandbox.text(&["run"], 0);
    assert_eq!(
        sandbox.rows("FROM a UNION ALL FROM warehouse.warehouse.bee ORDER BY n"),
        ["1", "2", "3"]
    );
    sandbox.model("other/deep", "SELECT 4 AS n");
    assert_mentions(&sandbox.text(&["run"], 2), &["other.deep or staging.deep"]);
}

#[test]
fn a_surrogate_key_has_the_value_that_dbt_utils_gives() {
    let model = "SELECT {{ dbt_utils.generate_surrogate_key(['a', 'b']) }} FROM (VALUES (1, NULL), (1, '')) v(a, b)";
    let sandbox = Sandbox::with_models(&[("keys", model)]);
    sandbox.text(&["run"], 0);
    assert_eq!(
        sandbox.rows("FROM keys"),
        sandbox.rows("SELECT md5(unnest(['1-_dbt_utils_surrogate_key_null_', '1-']))")
    );
}

#[test]
fn jinja_macros_share_a_file_with_duckdb_macros() {
    let sandbox = Sandbox::with_models(&[(
        "a",
        "-- @constraint: even(n)\n{% set all = [] %}{% do fill(all, 2, 3, last=4) %}{% set by = {'b': 1} %}\
         {% do by.update(a=[2]) %}{% do by['a'].append(all.pop()) %}\
         SELECT {{ factorial(4) }} AS n, $${{ all }} {{ by }} {{ by.keys() | join }}$$ AS text",
    )]);
    sandbox.write(
        "macros/all.sql",
        "{# It's recursive. #}
         {% macro factorial(n) %}{{ return(1 if n < 2 else n * factorial(n - 1)) }}{% endmacro %}
         CREATE MACRO constraint_even(n) AS n % 2 = 0; -- a comment
         {%- macro fill(list) %}{% do list.extend(varargs) %}{% do list.append(kwargs.last) %}{% endmacro -%}
         CREATE MACRO twice(n) AS 2 * n;",
    );
    assert_mentions(&sandbox.text(&["run"], 0), &["1 check held"]);
    assert_eq!(
        sandbox.rows("FROM a"),
        ["24|[2, 3] {'b': 1, 'a': [2, 4]} ba"]
    );
}

#[test]
fn lists_and_maps_behave_as_in_python() {
    let cases = [
        (
            "{% set a = [1] %}{% set b = a + [2] %}{% do a.append(3) %}{% do b.append(4) %}{{ b }}",
            "[1, 2, 4]",
        ),
        (
            "{% set a, all = [1], [] -%} {% do all.append(a[:]) %}{% do a.append(2) %}{{ all }}",
            "[[1]]",
        ),
        (
            "{% set a = [] %}{% set same = a %}{% do same.append(1) %}{{ a }}",
            "[1]",
        ),
        (
            "{% set a = 'x,y'.split(',') %}{% do a.insert(0, 'w') %}{{ a | join }}",
            "wxy",
        ),
        (
            "{% set a = dict(b=1) %}{% do a.update({'a': 2}) %}{{ a }}",
            "{'b': 1, 'a': 2}",
        ),
        (
            "{% set n = namespace(a=[]) %}{% for i in [1, 2] %}{% set n.a = n.a + [i] %}{% endfor %}{{ n.a }}",
            "[1, 2]",
        ),
        ("{% set a | replace('x', 'y') %}x{% endset %}{{ a }}", "y"),
    ];
    let sandbox = Sandbox::new();
    for (number, (template, _)) in cases.iter().enumerate() {
        sandbox.model(
            &format!("m{number}"),
            &format!("SELECT $${template}$$ {{# a template #}}"),
        );
    }
    sandbox.text(&["run"], 0);
    for (number, (template, text)) in cases.iter().enumerate() {
        assert_eq!(
            sandbox.rows(&format!("FROM m{number}")),
            [*text],
            "{template}"
        );
    }
}

#[test]
fn errors_point_to_the_line_that_the_user_wrote() {
    let head = "{{ config(\n  tags=['x', 'y']\n) }}\n{% for n in [1, 2, 3] %}\n\n{% endfor %}\n";
    let sandbox = Sandbox::with_models(&[
        ("a", &format!("{head}SELECT {{{{ nobody }}}}")),
        ("b", &format!("{head}FROM {{{{ ref('nowhere') }}}}")),
        ("c", &format!("{head}-- @constraint: uniqe(n)\nSELECT 1")),
        ("d", &format!("{head}SELECT 1 +\nFROM WHERE")),
        ("e", &format!("{head}{{% if %}}")),
        ("f", "SELECT {{ broken() }}"),
        (
            "g",
            "\n{{ config(materialized='incremental',\n uniqe_key='n') }} SELECT 1",
        ),
        ("h", "{# @constraint: unique(n) #} SELECT 1"),
        ("i", "\nSELECT {{ dbt_utils.generate_surrogate_key('n') }}"),
    ]);
    sandbox.write(
        "macros/m.sql",
        "\n{% macro broken() %}\n{{ [1] + 2 }}\n{% endmacro %}",
    );
    let mut places = error_places(&sandbox, &["run"]);
    places.sort();
    let lines = [
        ("a", 7),
        ("b", 7),
        ("c", 7),
        ("d", 8),
        ("e", 7),
        ("g", 3),
        ("h", 1),
        ("i", 2),
    ];
    let wanted = lines.map(|(model, line)| format!("models/{model}.sql:{line}"));
    assert_eq!(
        places,
        [&["macros/m.sql:3".to_owned()], &wanted[..]].concat()
    );
    assert!(!sandbox.path("warehouse.duckdb").exists());

    let sandbox = Sandbox::with_models(&[
        ("a", &format!("{head}SELECT\nmissing FROM range(1)")),
        (
            "b",
            "{{ config(materialized='ephemeral') }}\n\nSELECT absent FROM range(1)",
        ),
        ("c", "FROM {{ ref('b') }}"),
    ]);
    assert_eq!(
        error_places(&sandbox, &["run"]),
        ["models/a.sql:8", "models/b.sql:3"]
    );
}

#[test]
fn directives_and_config_fill_one_structure() {
    let model = "-- @unique_key: id\n{{ config(materialized='incremental') }}
        SELECT 1 AS id, {% if is_incremental() %} 'later' {% else %} 'first' {% endif %} AS run";
    let sandbox = Sandbox::with_models(&[("a", model)]);
    for (arguments, row) in [
        (&["run"][..], "1|first"),
        (&["run"], "1|later"),
        (&["run", "--full-refresh"], "1|first"),
    ] {
        sandbox.text(arguments, 0);
        assert_eq!(sandbox.rows("FROM a"), [row]);
    }
    sandbox.model(
        "a",
        "-- @kind: view\n{{ config(materialized='table') }} SELECT 1",
    );
    assert_mentions(&sandbox.text(&["run"], 2), &["`@kind` says `view`"]);
}

#[test]
fn a_microbatch_sees_one_window_of_what_has_an_event_time() {
    let sandbox = Sandbox::with_models(&[
        (
            "events",
            "{{ config(materialized='table', event_time='day') }} SELECT DATE '2026-01-01' + n::INT // 2 AS day FROM range(6) r(n)",
        ),
        (
            "daily",
            "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day',
                       batch_size='day', begin='2026-01-01') }}
             SELECT day, count(*) OVER () AS seen, (SELECT count(*) FROM {{ ref('events').render() }}) AS total
             FROM {{ ref('events') }}",
        ),
    ]);
    sandbox.text(
        &[
            "run",
            "--event-time-start",
            "2026-01-01",
            "--event-time-end",
            "2026-01-03",
        ],
        0,
    );
    assert_eq!(
        sandbox.rows("SELECT DISTINCT * FROM daily ORDER BY day"),
        ["2026-01-01|2|6", "2026-01-02|2|6"]
    );
}

#[test]
fn runaway_templates_are_refused() {
    let macros = "{% macro forever() %}{{ forever() }}{% endmacro %}
        {% macro doubling(n) %}{% if n %}{{ doubling(n - 1) }}{{ doubling(n - 1) }}{% endif %}{% endmacro %}";
    for (template, cause) in [
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "10000000 steps",
        ),
        ("{{ doubling(40) }}", "10000000 steps"),
        ("{{ forever() }}", "deeper than the limit of 50"),
        (
            "{% macro own() %}{{ own() }}{% endmacro %}{{ own() }}",
            "recursion limit",
        ),
        ("{{ ' ' * 20000000 }}", "16 MiB"),
        (
            "{% set list = [] %}{% do list.append([list]) %}{{ list }}",
            "holds itself",
        ),
    ] {
        let sandbox = Sandbox::with_models(&[("a", &format!("SELECT 1 {template}"))]);
        sandbox.write("macros/m.sql", macros);
        assert_mentions(&sandbox.text(&["run"], 2), &[cause]);
    }
}

#[test]
fn a_regular_expression_has_pythons_escapes() {
    let model =
        |call: &str| format!("{{% set found = modules.re.{call} %}} SELECT '{{{{ found }}}}'");
    let sandbox = Sandbox::with_models(&[("a", &model(r"sub('\\\\Z|b\\Z', '-', '\\Zbb')"))]);
    sandbox.text(&["run"], 0);
    assert_eq!(sandbox.rows("FROM a"), ["-b-"]);
    sandbox.model("a", &model(r"findall('(?<=\\Ka.)', 'aaaa')"));
    assert_mentions(&sandbox.text(&["run"], 2), &["bad escape"]);
}

#[test]
fn a_field_that_no_memory_could_hold_is_an_error() {
    let sandbox = Sandbox::new();
    let model =
        |expression: &str| format!("{{% set text = {expression} %}} SELECT '{{{{ text }}}}'");
    sandbox.model(
        "a",
        &model("'%03d %s ' % (7, 'a') ~ '%(k)s' % {'k': 1} ~ '{:>2}'.format(3)"),
    );
    sandbox.text(&["run"], 0);
    assert_eq!(sandbox.rows("FROM a"), ["007 a 1 3"]);
    for expression in [
        "'%2222222222222226s' % 1",
        "'{:>2222222222222226}'.format(1)",
    ] {
        sandbox.model("a", &model(expression));
        sandbox.text(&["run"], 2);
    }
}
