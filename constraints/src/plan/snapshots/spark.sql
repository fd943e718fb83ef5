-- not_null(a) where b > 1
SELECT
  (__m1 - __m2) = 0
FROM (
  SELECT
    count(*) AS __m1,
    count(`t`.`a`) AS __m2
  FROM t AS `t` WHERE /*user*/(b > 1)
) AS __scan0;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM t AS `t` WHERE CASE WHEN /*user*/(b > 1) THEN `t`.`a` IS NULL END;

-- primary_key(a)
SELECT
  ((__m3 - __m7) + __m5) = 0
FROM (
  SELECT
    coalesce(sum(__rows), 0) AS __m1,
    coalesce(count(*), 0) AS __m2,
    coalesce(sum(CASE WHEN __rows > 1 THEN __rows END), 0) AS __m3,
    coalesce(count_if(__rows > 1), 0) AS __m4,
    coalesce(sum(CASE WHEN __has_null THEN __rows END), 0) AS __m5,
    coalesce(count_if(__has_null), 0) AS __m6,
    coalesce(sum(CASE WHEN __has_null AND __rows > 1 THEN __rows END), 0) AS __m7
  FROM (SELECT count(*) AS __rows, bool_or(__has_null) AS __has_null FROM (SELECT `t`.`a` AS key_part0, (`t`.`a` IS NULL) AS __has_null FROM t AS `t`) CROSS JOIN (
          SELECT count(*) AS __doubts FROM (
            SELECT 1 FROM (SELECT `t`.`a` AS key_part0, (`t`.`a` IS NULL) AS __has_null FROM t AS `t`) GROUP BY shiftright(CAST(key_part0 AS BIGINT), 6) HAVING bool_or(__has_null) OR count(*) <> coalesce(bit_count(bit_or(shiftleft(1L, CAST((key_part0 & 63) * 1 AS INT)))), 0)
          ) HAVING count(*) > 0
        ) GROUP BY key_part0) AS __keys
) AS __scan0, (
  SELECT
    count(*) AS __m8
  FROM t AS `t`
) AS __scan1;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM (SELECT *, count(*) OVER (PARTITION BY `t`.`a` ) AS __mark FROM t AS `t`) AS `t` WHERE __mark > 1 OR (`t`.`a` IS NULL);

-- unique(a) per b coverage 90%
SELECT
  __m11 = 0
FROM (
  SELECT
    coalesce(sum(__m1), 0) AS __m8,
    coalesce(sum(__m3), 0) AS __m9,
    coalesce(sum(__m7), 0) AS __m10,
    coalesce(sum(CASE WHEN ((CAST(__m3 AS DECIMAL(38, 0)) * 100) <= (CAST(__m1 AS DECIMAL(38, 0)) * 10)) IS NOT TRUE THEN 1 END), 0) AS __m11
  FROM (SELECT __group0 AS __g0, coalesce(sum(__rows), 0) AS __m1, coalesce(count(*), 0) AS __m2, coalesce(sum(CASE WHEN __rows > 1 THEN __rows END), 0) AS __m3, coalesce(count_if(__rows > 1), 0) AS __m4, coalesce(sum(CASE WHEN __has_null THEN __rows END), 0) AS __m5, coalesce(count_if(__has_null), 0) AS __m6, coalesce(sum(CASE WHEN __has_null AND __rows > 1 THEN __rows END), 0) AS __m7 FROM (SELECT `t`.`b` AS __group0, count(*) AS __rows, (`t`.`a` IS NULL) AS __has_null FROM t AS `t` GROUP BY `t`.`b`, `t`.`a`) AS __keys GROUP BY __group0) AS __groups
) AS __scan0;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM (SELECT *, count(*) OVER (PARTITION BY `t`.`b`, `t`.`a` ) AS __mark FROM t AS `t`) AS `t` WHERE __mark > 1;

-- references(a, t, b)
SELECT
  __m1 = 0
FROM (
  SELECT
    count(*) AS __m1
  FROM (SELECT shiftright(CAST(`t`.`a` AS BIGINT), 6) AS __at, shiftleft(1L, CAST((`t`.`a` & 63) * 1 AS INT)) AS __bit FROM t AS `t`) INNER JOIN (SELECT min(__word) AS __first, max(__word) AS __last FROM (SELECT __word, bit_or(__own) & ~bit_or(__theirs) AS __missing FROM (
          SELECT shiftright(CAST(`t`.`a` AS BIGINT), 6) AS __word, shiftleft(1L, CAST((`t`.`a` & 63) * 1 AS INT)) AS __own, 0L AS __theirs FROM t AS `t`
          UNION ALL SELECT shiftright(CAST(__parent.`b` AS BIGINT), 6), 0L, shiftleft(1L, CAST((__parent.`b` & 63) * 1 AS INT)) FROM t AS __parent
        ) WHERE __word IS NOT NULL GROUP BY __word HAVING __missing <> 0) HAVING count(*) > 0) ON __at BETWEEN __first AND __last INNER JOIN (SELECT __word, bit_or(__own) & ~bit_or(__theirs) AS __missing FROM (
          SELECT shiftright(CAST(`t`.`a` AS BIGINT), 6) AS __word, shiftleft(1L, CAST((`t`.`a` & 63) * 1 AS INT)) AS __own, 0L AS __theirs FROM t AS `t`
          UNION ALL SELECT shiftright(CAST(__parent.`b` AS BIGINT), 6), 0L, shiftleft(1L, CAST((__parent.`b` & 63) * 1 AS INT)) FROM t AS __parent
        ) WHERE __word IS NOT NULL GROUP BY __word HAVING __missing <> 0) ON __at = __word WHERE __bit & __missing <> 0
) AS __scan0, (
  SELECT
    count(*) AS __m2
  FROM t AS `t`
) AS __scan1;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM t AS `t` WHERE NOT (`t`.`a` IS NULL) AND NOT EXISTS (SELECT 1 FROM (SELECT __parent.`b` AS __key0 FROM t AS __parent) AS __keys WHERE `t`.`a` = __keys.__key0);

-- unique(at)
SELECT
  __m3 = 0
FROM (
  SELECT
    coalesce(sum(__rows), 0) AS __m1,
    coalesce(count(*), 0) AS __m2,
    coalesce(sum(CASE WHEN __rows > 1 THEN __rows END), 0) AS __m3,
    coalesce(count_if(__rows > 1), 0) AS __m4,
    coalesce(sum(CASE WHEN __has_null THEN __rows END), 0) AS __m5,
    coalesce(count_if(__has_null), 0) AS __m6,
    coalesce(sum(CASE WHEN __has_null AND __rows > 1 THEN __rows END), 0) AS __m7
  FROM (SELECT sum(__count) AS __rows, bool_or(__has_null) AS __has_null FROM (
          SELECT key_part0, __has_null, count(*) AS __count FROM (
            SELECT /*+ REPARTITION(key_part0, key_share) */ *,
              CASE WHEN xxhash64(key_part0) = (SELECT mode(xxhash64(key_part0)) FROM (SELECT `t`.`at` AS key_part0, (`t`.`at` IS NULL) AS __has_null FROM t AS `t` LIMIT 1000)) THEN spark_partition_id() END AS key_share FROM (SELECT `t`.`at` AS key_part0, (`t`.`at` IS NULL) AS __has_null FROM t AS `t`)
          ) GROUP BY key_part0, __has_null, key_share HAVING count(*) > 1 OR __has_null OR key_share IS NOT NULL
        ) GROUP BY key_part0) AS __keys
) AS __scan0, (
  SELECT
    count(*) AS __m8
  FROM t AS `t`
) AS __scan1;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM (SELECT *, count(*) OVER (PARTITION BY `t`.`at` ) AS __mark FROM t AS `t`) AS `t` WHERE __mark > 1;

-- sequential(a)
SELECT
  __m1 = 0
FROM (
  SELECT
    count(*) AS __m1
  FROM (SELECT *, coalesce(lag(__value) OVER (PARTITION BY __range ORDER BY __value ASC), __reached) AS __previous FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` LEFT JOIN (SELECT __own.__range AS __above, max(__lower.__reached) AS __reached, bool_or(__lower.__open) AS __open
          FROM (SELECT __range, max(__value) AS __reached, bool_or(__value IS NULL) AS __open FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` GROUP BY __range) AS __own JOIN (SELECT __range, max(__value) AS __reached, bool_or(__value IS NULL) AS __open FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` GROUP BY __range) AS __lower ON __lower.__range < __own.__range GROUP BY __own.__range
        ) AS __carried ON __range = __above) AS `t` WHERE __value <> __previous AND (__value = (CAST(__previous AS DECIMAL(38, 0)) + 1)) IS NOT TRUE
) AS __scan0, (
  SELECT
    count(*) AS __m2
  FROM t AS `t`
) AS __scan1;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM (SELECT *, coalesce(lag(__value) OVER (PARTITION BY __range ORDER BY __value ASC), __reached) AS __previous FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` LEFT JOIN (SELECT __own.__range AS __above, max(__lower.__reached) AS __reached, bool_or(__lower.__open) AS __open
          FROM (SELECT __range, max(__value) AS __reached, bool_or(__value IS NULL) AS __open FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` GROUP BY __range) AS __own JOIN (SELECT __range, max(__value) AS __reached, bool_or(__value IS NULL) AS __open FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`a` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`a` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` GROUP BY __range) AS __lower ON __lower.__range < __own.__range GROUP BY __own.__range
        ) AS __carried ON __range = __above) AS `t` WHERE __value <> __previous AND (__value = (CAST(__previous AS DECIMAL(38, 0)) + 1)) IS NOT TRUE;

-- sequential_step(x, 0.1)
SELECT
  __m1 = 0
FROM (
  SELECT
    count(*) AS __m1
  FROM (SELECT *, coalesce(lag(__value) OVER (PARTITION BY __range ORDER BY __value ASC), __reached) AS __previous FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` LEFT JOIN (SELECT __own.__range AS __above, max(__lower.__reached) AS __reached, bool_or(__lower.__open) AS __open
          FROM (SELECT __range, max(__value) AS __reached, bool_or(__value IS NULL) AS __open FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` GROUP BY __range) AS __own JOIN (SELECT __range, max(__value) AS __reached, bool_or(__value IS NULL) AS __open FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` GROUP BY __range) AS __lower ON __lower.__range < __own.__range GROUP BY __own.__range
        ) AS __carried ON __range = __above) AS `t` WHERE __value <> __previous AND (CASE WHEN __value = (__previous + 0.1) AND __previous = (__value - 0.1) THEN true ELSE TRY_CAST(CAST(__value AS STRING) AS DECIMAL(37, 18)) = (TRY_CAST(CAST(__previous AS STRING) AS DECIMAL(37, 18)) + 0.1) END) IS NOT TRUE
) AS __scan0, (
  SELECT
    count(*) AS __m2
  FROM t AS `t`
) AS __scan1;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM (SELECT *, coalesce(lag(__value) OVER (PARTITION BY __range ORDER BY __value ASC), __reached) AS __previous FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` LEFT JOIN (SELECT __own.__range AS __above, max(__lower.__reached) AS __reached, bool_or(__lower.__open) AS __open
          FROM (SELECT __range, max(__value) AS __reached, bool_or(__value IS NULL) AS __open FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` GROUP BY __range) AS __own JOIN (SELECT __range, max(__value) AS __reached, bool_or(__value IS NULL) AS __open FROM (SELECT *, CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * 32 AS INT) AS __range FROM (SELECT *, (greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D) - (SELECT min(struct(xxhash64(greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D)), greatest(least(CAST(`t`.`x` AS DOUBLE), 1e30D), -1e30D))).col2 FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS __distance FROM (SELECT *, `t`.`x` AS __value FROM t AS `t`) AS `t` WHERE __value IS NOT NULL)) AS `t` GROUP BY __range) AS __lower ON __lower.__range < __own.__range GROUP BY __own.__range
        ) AS __carried ON __range = __above) AS `t` WHERE __value <> __previous AND (CASE WHEN __value = (__previous + 0.1) AND __previous = (__value - 0.1) THEN true ELSE TRY_CAST(CAST(__value AS STRING) AS DECIMAL(37, 18)) = (TRY_CAST(CAST(__previous AS STRING) AS DECIMAL(37, 18)) + 0.1) END) IS NOT TRUE;

-- compare(at, <, '2026-01-01 10:00:00+02')
SELECT
  __m2 = 0
FROM (
  SELECT
    count(*) AS __m1,
    coalesce(count_if(NOT (`t`.`at` < CAST(CAST('2026-01-01 10:00:00+02' AS TIMESTAMP) AS TIMESTAMP))), 0) AS __m2
  FROM t AS `t`
) AS __scan0;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM t AS `t` WHERE NOT (`t`.`at` < CAST(CAST('2026-01-01 10:00:00+02' AS TIMESTAMP) AS TIMESTAMP));

-- no_overlap(a, b) per at
SELECT
  __m1 = 0
FROM (
  SELECT
    count(*) AS __m1
  FROM (SELECT *, max(__end) OVER (PARTITION BY `t`.`at` ORDER BY __start ASC, __end ASC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS __mark, bool_or(__end IS NULL) OVER (PARTITION BY `t`.`at` ORDER BY __start ASC, __end ASC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS __after_open FROM (SELECT *, `t`.`a` AS __start, `t`.`b` AS __end FROM t AS `t`) AS `t` WHERE __start IS NOT NULL AND __start IS DISTINCT FROM __end) AS `t` WHERE __end < __start OR __start < __mark OR __after_open
) AS __scan0, (
  SELECT
    count(*) AS __m2
  FROM t AS `t`
) AS __scan1;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM (SELECT *, max(__end) OVER (PARTITION BY `t`.`at` ORDER BY __start ASC, __end ASC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS __mark, bool_or(__end IS NULL) OVER (PARTITION BY `t`.`at` ORDER BY __start ASC, __end ASC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS __after_open FROM (SELECT *, `t`.`a` AS __start, `t`.`b` AS __end FROM t AS `t`) AS `t` WHERE __start IS NOT NULL AND __start IS DISTINCT FROM __end) AS `t` WHERE __end < __start OR __start < __mark OR __after_open;

-- sum(a, <, 0) per b
SELECT
  __m4 = 0 AND __m3 > 0
FROM (
  SELECT
    coalesce(sum(__m2), 0) AS __m3,
    coalesce(sum(CASE WHEN (__m1 < 0) IS NOT TRUE THEN 1 END), 0) AS __m4,
    min(CASE WHEN (__m1 < 0) IS NOT TRUE THEN __m1 END) AS __m5
  FROM (SELECT `t`.`b` AS __g0, sum(CAST(`t`.`a` AS DECIMAL(19, 0))) AS __m1, count(*) AS __m2 FROM t AS `t` GROUP BY `t`.`b`) AS __groups
) AS __scan0;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM t AS `t` SEMI JOIN (SELECT * FROM (SELECT `t`.`b` AS __g0, sum(CAST(`t`.`a` AS DECIMAL(19, 0))) AS __m1, count(*) AS __m2 FROM t AS `t` GROUP BY `t`.`b`) AS __groups WHERE (__m1 < 0) IS NOT TRUE) AS __failing ON __g0 IS NOT DISTINCT FROM `t`.`b`;

-- not_empty(items)
SELECT
  __m2 = 0
FROM (
  SELECT
    count(*) AS __m1,
    coalesce(count_if(coalesce(cardinality(`t`.`items`), 0) = 0), 0) AS __m2
  FROM t AS `t`
) AS __scan0;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM t AS `t` WHERE coalesce(cardinality(`t`.`items`), 0) = 0;

-- freshness(at, 1h)
SELECT
  __m1 >= CAST((now() - INTERVAL '3600 seconds') AS TIMESTAMP)
FROM (
  SELECT
    max(CASE WHEN `t`.`at` <= CAST(CAST((now() + INTERVAL '86400 seconds') AS TIMESTAMP) AS DATE) THEN `t`.`at` END) AS __m1,
    count(*) AS __m2
  FROM t AS `t`
) AS __scan0;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM t AS `t` WHERE (SELECT
  (__m1 >= CAST((now() - INTERVAL '3600 seconds') AS TIMESTAMP)) IS NOT TRUE
FROM (
  SELECT
    max(CASE WHEN `t`.`at` <= CAST(CAST((now() + INTERVAL '86400 seconds') AS TIMESTAMP) AS DATE) THEN `t`.`at` END) AS __m1,
    count(*) AS __m2
  FROM t AS `t`
) AS __scan0);

-- distinct_count(a, >, 2) per b
SELECT
  __m4 = 0 AND __m3 > 0
FROM (
  SELECT
    coalesce(sum(__m2), 0) AS __m3,
    coalesce(sum(CASE WHEN (__m1 > 2) IS NOT TRUE THEN 1 END), 0) AS __m4,
    min(CASE WHEN (__m1 > 2) IS NOT TRUE THEN __m1 END) AS __m5
  FROM (SELECT `t`.`b` AS __g0, count(DISTINCT `t`.`a`) AS __m1, count(*) AS __m2 FROM t AS `t` GROUP BY `t`.`b`) AS __groups
) AS __scan0;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM t AS `t` SEMI JOIN (SELECT * FROM (SELECT `t`.`b` AS __g0, count(DISTINCT `t`.`a`) AS __m1, count(*) AS __m2 FROM t AS `t` GROUP BY `t`.`b`) AS __groups WHERE (__m1 > 2) IS NOT TRUE) AS __failing ON __g0 IS NOT DISTINCT FROM `t`.`b`;

-- not_constant(a)
SELECT
  CASE WHEN __m1 <> __m2 THEN 2 WHEN __m1 = __m2 THEN 1 ELSE 0 END >= 2
FROM (
  SELECT
    min(`t`.`a`) AS __m1,
    max(`t`.`a`) AS __m2,
    count(*) AS __m3
  FROM t AS `t`
) AS __scan0;
SELECT `t`.`a`, `t`.`b`, `t`.`x`, `t`.`at`, `t`.`items` FROM t AS `t` WHERE (SELECT
  (CASE WHEN __m1 <> __m2 THEN 2 WHEN __m1 = __m2 THEN 1 ELSE 0 END >= 2) IS NOT TRUE
FROM (
  SELECT
    min(`t`.`a`) AS __m1,
    max(`t`.`a`) AS __m2,
    count(*) AS __m3
  FROM t AS `t`
) AS __scan0);

