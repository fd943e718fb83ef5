-- A scalar macro judges each row.
CREATE MACRO constraint_whole_cents(amount) AS amount = round(amount, 2);

-- A table macro judges the relation whose name it gets. Each row that it returns is a failure.
CREATE MACRO constraint_adds_up_to(relation, column_name, expected) AS TABLE
  SELECT format('{} adds up to {}, not {}', column_name, sum(amount), expected)
  FROM query(format('SELECT "{}" AS amount FROM {}', column_name, relation))
  HAVING round(sum(amount), 6) <> expected;
