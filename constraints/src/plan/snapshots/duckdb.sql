-- not_null(a) where b > 1
SELECT
  system.main."-"(__m1, __m2) = 0
FROM (
  SELECT
    system.main.count(*) AS __m1,
    system.main.count("t"."a") AS __m2
  FROM t AS "t" WHERE /*user*/(b > 1)
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM t AS "t" WHERE CASE WHEN /*user*/(b > 1) THEN "t"."a" IS NULL END;

-- primary_key(a)
SELECT
  system.main."+"(system.main."-"(__m1.repeated_rows, __m1.null_repeated_rows), __m1.null_rows) = 0
FROM (
  SELECT
    system.main.rowgate_key_counts("t"."a") AS __m1
  FROM t AS "t"
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM (SELECT *, system.main.count(*) OVER (PARTITION BY "t"."a" ) AS __mark FROM (SELECT *, system.main.rowgate_is_suspect(system.main.struct_extract((SELECT system.main.struct_pack(words := __filter, padding := system.main.list_value(0)) FROM (SELECT system.main.rowgate_repeat_filter(__part0) AS __filter FROM (SELECT "t"."a" AS __part0 FROM t AS "t") AS __sides) AS __filters), 'words'), "t"."a") AS __is_suspect FROM t AS "t") AS "t" WHERE __is_suspect) AS "t" WHERE __mark > 1 OR ("t"."a" IS NULL);

-- unique(a) per b coverage 90%
SELECT
  __m4 = 0
FROM (
  SELECT
    coalesce(system.main.sum(system.main."*"(row_count, occurrences)), 0) AS __m1,
    coalesce(system.main.sum(system.main."*"(repeated_rows, occurrences)), 0) AS __m2,
    coalesce(system.main.sum(system.main."*"(null_repeated_rows, occurrences)), 0) AS __m3,
    coalesce(system.main.sum(system.main."*"(CASE WHEN (system.main."*"(CAST(repeated_rows AS HUGEINT), 100) <= system.main."*"(CAST(row_count AS HUGEINT), 10)) IS NOT TRUE THEN 1 END, occurrences)), 0) AS __m4
  FROM (SELECT system.main.unnest(system.main.rowgate_group_tallies(system.main.struct_pack(v0 := 1, v1 := "t"."a", v2 := "t"."b")), recursive := true) FROM t AS "t") AS __tallies
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM (SELECT *, system.main.count(*) OVER (PARTITION BY "t"."b", "t"."a" ) AS __mark FROM (SELECT *, system.main.rowgate_is_suspect(system.main.struct_extract((SELECT system.main.struct_pack(words := __filter, padding := system.main.list_value(0)) FROM (SELECT system.main.rowgate_repeat_filter(system.main.struct_pack(v0 := __part0, v1 := __part1)) AS __filter FROM (SELECT "t"."a" AS __part0, "t"."b" AS __part1 FROM t AS "t") AS __sides) AS __filters), 'words'), system.main.struct_pack(v0 := "t"."a", v1 := "t"."b")) AS __is_suspect FROM t AS "t") AS "t" WHERE __is_suspect) AS "t" WHERE __mark > 1;

-- references(a, t, b)
SELECT
  __m1 = 0
FROM (
  SELECT
    system.main.rowgate_orphans(system.main.struct_pack(v0 := __is_parent, v1 := __part0)) AS __m1
  FROM (SELECT false AS __is_parent, "t"."a" AS __part0 FROM t AS "t" UNION ALL SELECT true, __parent."b" FROM t AS __parent) AS __both
) AS __scan0, (
  SELECT
    system.main.count(*) AS __m2
  FROM t AS "t"
) AS __scan1;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM t AS "t" WHERE NOT ("t"."a" IS NULL) AND NOT EXISTS (SELECT 1 FROM (SELECT __parent."b" AS __key0 FROM t AS __parent) AS __keys WHERE "t"."a" = __keys.__key0);

-- unique(at)
SELECT
  __m1.repeated_rows = 0
FROM (
  SELECT
    system.main.rowgate_key_counts("t"."at") AS __m1
  FROM t AS "t"
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM (SELECT *, system.main.count(*) OVER (PARTITION BY "t"."at" ) AS __mark FROM (SELECT *, system.main.rowgate_is_suspect(system.main.struct_extract((SELECT system.main.struct_pack(words := __filter, padding := system.main.list_value(0)) FROM (SELECT system.main.rowgate_repeat_filter(__part0) AS __filter FROM (SELECT "t"."at" AS __part0 FROM t AS "t") AS __sides) AS __filters), 'words'), "t"."at") AS __is_suspect FROM t AS "t") AS "t" WHERE __is_suspect) AS "t" WHERE __mark > 1;

-- sequential(a)
SELECT
  __m1 = 0
FROM (
  SELECT
    system.main.rowgate_gaps(system.main.struct_pack(v0 := CAST(1 AS BIGINT), v1 := "t"."a")) AS __m1,
    system.main.count(*) AS __m2
  FROM t AS "t"
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM (SELECT *, system.main.lag(__value) OVER (ORDER BY __value ASC) AS __previous FROM (SELECT *, "t"."a" AS __value FROM t AS "t") AS "t" WHERE __value IS NOT NULL) AS "t" WHERE __value <> __previous AND (__value = system.main."+"(CAST(__previous AS HUGEINT), 1)) IS NOT TRUE;

-- sequential_step(x, 0.1)
SELECT
  __m1 = 0
FROM (
  SELECT
    system.main.count(*) AS __m1
  FROM (SELECT *, system.main.lag(__value) OVER (ORDER BY __value ASC) AS __previous FROM (SELECT *, "t"."x" AS __value FROM t AS "t") AS "t" WHERE __value IS NOT NULL) AS "t" WHERE __value <> __previous AND (CASE WHEN __value = system.main."+"(__previous, 0.1) AND __previous = system.main."-"(__value, 0.1) THEN true ELSE TRY_CAST(CAST(__value AS VARCHAR) AS DECIMAL(37, 18)) = system.main."+"(TRY_CAST(CAST(__previous AS VARCHAR) AS DECIMAL(37, 18)), 0.1) END) IS NOT TRUE
) AS __scan0, (
  SELECT
    system.main.count(*) AS __m2
  FROM t AS "t"
) AS __scan1;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM (SELECT *, system.main.lag(__value) OVER (ORDER BY __value ASC) AS __previous FROM (SELECT *, "t"."x" AS __value FROM t AS "t") AS "t" WHERE __value IS NOT NULL) AS "t" WHERE __value <> __previous AND (CASE WHEN __value = system.main."+"(__previous, 0.1) AND __previous = system.main."-"(__value, 0.1) THEN true ELSE TRY_CAST(CAST(__value AS VARCHAR) AS DECIMAL(37, 18)) = system.main."+"(TRY_CAST(CAST(__previous AS VARCHAR) AS DECIMAL(37, 18)), 0.1) END) IS NOT TRUE;

-- compare(at, <, '2026-01-01 10:00:00+02')
SELECT
  __m2 = 0
FROM (
  SELECT
    system.main.count(*) AS __m1,
    coalesce(system.main.count_if(NOT ("t"."at" < CAST(CAST('2026-01-01 10:00:00+02' AS TIMESTAMPTZ) AS TIMESTAMP))), 0) AS __m2
  FROM t AS "t"
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM t AS "t" WHERE NOT ("t"."at" < CAST(CAST('2026-01-01 10:00:00+02' AS TIMESTAMPTZ) AS TIMESTAMP));

-- no_overlap(a, b) per at
SELECT
  __m1 = 0
FROM (
  SELECT
    system.main.rowgate_overlaps(system.main.struct_pack(v0 := "t"."a", v1 := "t"."b", v2 := "t"."at")) AS __m1,
    system.main.count(*) AS __m2
  FROM t AS "t"
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM (SELECT *, system.main.max(__end) OVER (PARTITION BY "t"."at" ORDER BY __start ASC, __end ASC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS __mark, system.main.bool_or(__end IS NULL) OVER (PARTITION BY "t"."at" ORDER BY __start ASC, __end ASC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS __after_open FROM (SELECT *, "t"."a" AS __start, "t"."b" AS __end FROM t AS "t") AS "t" WHERE __start IS NOT NULL AND __start IS DISTINCT FROM __end) AS "t" WHERE __end < __start OR __start < __mark OR __after_open;

-- sum(a, <, 0) per b
SELECT
  __m4 = 0 AND __m3 > 0
FROM (
  SELECT
    coalesce(system.main.sum(__m2), 0) AS __m3,
    coalesce(system.main.sum(CASE WHEN (__m1 < 0) IS NOT TRUE THEN 1 END), 0) AS __m4,
    system.main.min(CASE WHEN (__m1 < 0) IS NOT TRUE THEN __m1 END) AS __m5
  FROM (SELECT "t"."b" AS __g0, system.main.sum("t"."a") AS __m1, system.main.count(*) AS __m2 FROM t AS "t" GROUP BY "t"."b") AS __groups
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM t AS "t" SEMI JOIN (SELECT * FROM (SELECT "t"."b" AS __g0, system.main.sum("t"."a") AS __m1, system.main.count(*) AS __m2 FROM t AS "t" GROUP BY "t"."b") AS __groups WHERE (__m1 < 0) IS NOT TRUE) AS __failing ON __g0 IS NOT DISTINCT FROM "t"."b";

-- not_empty(items)
SELECT
  __m2 = 0
FROM (
  SELECT
    system.main.count(*) AS __m1,
    coalesce(system.main.count_if(coalesce(system.main.len("t"."items"), 0) = 0), 0) AS __m2
  FROM t AS "t"
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM t AS "t" WHERE coalesce(system.main.len("t"."items"), 0) = 0;

-- freshness(at, 1h)
SELECT
  __m1 >= CAST(system.main."-"(system.main.now(), INTERVAL '3600 seconds') AS TIMESTAMP)
FROM (
  SELECT
    system.main.max(CASE WHEN "t"."at" <= CAST(CAST(system.main."+"(system.main.now(), INTERVAL '86400 seconds') AS TIMESTAMP) AS DATE) THEN "t"."at" END) AS __m1,
    system.main.count(*) AS __m2
  FROM t AS "t"
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM t AS "t" WHERE (SELECT
  (__m1 >= CAST(system.main."-"(system.main.now(), INTERVAL '3600 seconds') AS TIMESTAMP)) IS NOT TRUE
FROM (
  SELECT
    system.main.max(CASE WHEN "t"."at" <= CAST(CAST(system.main."+"(system.main.now(), INTERVAL '86400 seconds') AS TIMESTAMP) AS DATE) THEN "t"."at" END) AS __m1,
    system.main.count(*) AS __m2
  FROM t AS "t"
) AS __scan0);

-- distinct_count(a, >, 2) per b
SELECT
  __m2 = 0 AND __m1 > 0
FROM (
  SELECT
    coalesce(system.main.sum(system.main."*"(row_count, occurrences)), 0) AS __m1,
    coalesce(system.main.sum(system.main."*"(CASE WHEN (system.main."-"(distinct_keys, null_keys) > 2) IS NOT TRUE THEN 1 END, occurrences)), 0) AS __m2,
    system.main.min(CASE WHEN (system.main."-"(distinct_keys, null_keys) > 2) IS NOT TRUE THEN system.main."-"(distinct_keys, null_keys) END) AS __m3
  FROM (SELECT system.main.unnest(system.main.rowgate_group_tallies(system.main.struct_pack(v0 := 1, v1 := "t"."a", v2 := "t"."b")), recursive := true) FROM t AS "t") AS __tallies
) AS __scan0;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM t AS "t" SEMI JOIN (SELECT * FROM (SELECT "t"."b" AS __g0, system.main.count(DISTINCT "t"."a") AS __m1, system.main.count(*) AS __m2 FROM t AS "t" GROUP BY "t"."b") AS __groups WHERE (__m1 > 2) IS NOT TRUE) AS __failing ON __g0 IS NOT DISTINCT FROM "t"."b";

-- not_constant(a)
SELECT
  __m1 >= 2
FROM (
  SELECT
    system.main.count(*) AS __m1
  FROM ((SELECT * FROM (SELECT "t"."a" AS __value FROM t AS "t") AS __values WHERE __value IS NOT NULL LIMIT 1) UNION ALL (SELECT * FROM (SELECT "t"."a" AS __value FROM t AS "t") AS __values WHERE __value <> (SELECT * FROM (SELECT "t"."a" AS __value FROM t AS "t") AS __values WHERE __value IS NOT NULL LIMIT 1) LIMIT 1)) AS __found
) AS __scan0, (
  SELECT
    system.main.count(*) AS __m2
  FROM t AS "t"
) AS __scan1;
SELECT "t"."a", "t"."b", "t"."x", "t"."at", "t"."items" FROM t AS "t" WHERE (SELECT
  (__m1 >= 2) IS NOT TRUE
FROM (
  SELECT
    system.main.count(*) AS __m1
  FROM ((SELECT * FROM (SELECT "t"."a" AS __value FROM t AS "t") AS __values WHERE __value IS NOT NULL LIMIT 1) UNION ALL (SELECT * FROM (SELECT "t"."a" AS __value FROM t AS "t") AS __values WHERE __value <> (SELECT * FROM (SELECT "t"."a" AS __value FROM t AS "t") AS __values WHERE __value IS NOT NULL LIMIT 1) LIMIT 1)) AS __found
) AS __scan0, (
  SELECT
    system.main.count(*) AS __m2
  FROM t AS "t"
) AS __scan1);

