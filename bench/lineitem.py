"""Twenty constraints on TPC-H's lineitem, each with the plain query that counts what violates it."""

import re

SUITE: list[tuple[str, str]] = [
    (
        "composite_unique('l_orderkey, l_linenumber')",
        "SELECT count(*) FROM (SELECT 1 FROM lineitem GROUP BY l_orderkey, l_linenumber HAVING count(*) > 1)",
    ),
    ("not_null(l_orderkey)", "SELECT count(*) FROM lineitem WHERE l_orderkey IS NULL"),
    ("not_null(l_partkey)", "SELECT count(*) FROM lineitem WHERE l_partkey IS NULL"),
    ("not_null(l_shipdate)", "SELECT count(*) FROM lineitem WHERE l_shipdate IS NULL"),
    ("not_null(l_quantity)", "SELECT count(*) FROM lineitem WHERE l_quantity IS NULL"),
    ("between(l_quantity, 1, 50)", "SELECT count(*) FROM lineitem WHERE l_quantity NOT BETWEEN 1 AND 50"),
    ("between(l_discount, 0, 0.1)", "SELECT count(*) FROM lineitem WHERE l_discount NOT BETWEEN 0 AND 0.1"),
    ("compare(l_extendedprice, >, 0)", "SELECT count(*) FROM lineitem WHERE l_extendedprice <= 0"),
    ("in_list(l_returnflag, 'A,N,R')", "SELECT count(*) FROM lineitem WHERE l_returnflag NOT IN ('A', 'N', 'R')"),
    (
        "in_list(l_shipmode, 'AIR,FOB,MAIL,RAIL,REG AIR,SHIP,TRUCK')",
        "SELECT count(*) FROM lineitem WHERE l_shipmode NOT IN ('AIR', 'FOB', 'MAIL', 'RAIL', 'REG AIR', "
        "'SHIP', 'TRUCK')",
    ),
    ("not_empty(l_comment)", "SELECT count(*) FROM lineitem WHERE l_comment IS NULL OR trim(l_comment) = ''"),
    ("length_between(l_comment, 1, 44)", "SELECT count(*) FROM lineitem WHERE length(l_comment) NOT BETWEEN 1 AND 44"),
    (
        "matches(l_shipinstruct, [A-Z ]+)",
        "SELECT count(*) FROM lineitem WHERE NOT regexp_full_match(l_shipinstruct, '[A-Z ]+')",
    ),
    (
        "check(l_receiptdate, l_receiptdate > l_shipdate)",
        "SELECT count(*) FROM lineitem WHERE NOT (l_receiptdate > l_shipdate)",
    ),
    (
        "references(l_orderkey, orders, o_orderkey)",
        "SELECT count(*) FROM lineitem ANTI JOIN orders ON l_orderkey = o_orderkey",
    ),
    ("references(l_partkey, part, p_partkey)", "SELECT count(*) FROM lineitem ANTI JOIN part ON l_partkey = p_partkey"),
    ("distinct_count(l_suppkey, >=, 1000)", "SELECT (count(DISTINCT l_suppkey) < 1000)::INT FROM lineitem"),
    ("not_constant(l_linestatus)", "SELECT (min(l_linestatus) = max(l_linestatus))::INT FROM lineitem"),
    ("null_percent(l_comment, 1)", "SELECT (100 * (count(*) - count(l_comment)) > count(*))::INT FROM lineitem"),
    (
        "duplicate_percent(l_comment, 90)",
        "SELECT (100 * (count(*) - count(DISTINCT l_comment)) > 90 * count(*))::INT FROM lineitem",
    ),
]

COLUMNS = sorted({word for rule, _ in SUITE for word in re.findall(r"\bl_[a-z]+", rule)})
