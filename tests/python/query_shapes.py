"""Makes three small tables and random queries over them, and prints each query with the rows that DuckDB gives.

The arguments are the folder for the tables, the seed, and how many queries to make of each shape.
"""

import json
import random
import re
import sys
from pathlib import Path

import duckdb

folder, seed, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
chance = random.Random(seed)
pick = chance.choice

# The tables share `id` and `k`, have repeated rows, and have NULL in every column.
OWN_COLUMN = {"a": "v", "b": "w", "c": "x"}
JOINS = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
SET_OPERATIONS = ["UNION", "UNION ALL", "EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL"]
COMPARISONS = ["=", "<>", "<", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]


def write_table(name):
    def number(low, high):
        return "" if chance.random() < 0.2 else str(chance.randint(low, high))

    first_id = "abc".index(name)
    rows = [f"{number(first_id, first_id + 4)},{number(1, 3)},{number(0, 2)}" for _ in range(9)]
    rows += [*rows[:3], rows[0], ",1,1", f"{first_id + 9},,1", f"{first_id + 20},2,"]
    rows = [row for row in rows if row != ",,"]
    (folder / f"{name}.csv").write_text("\n".join([f"id,k,{OWN_COLUMN[name]}", *rows, ""]))


def two_tables():
    return chance.sample("abc", 2)


def column(table):
    return f"{table}.{pick(['id', 'k', OWN_COLUMN[table]])}"


def value(table):
    one, other = column(table), column(table)
    return pick([one, one, one, f"{one} + 1", f"coalesce({one}, {other})", f"nullif({one}, 2)"])


def plain_test(table):
    one = column(table)
    return pick(
        [
            f"({one} {pick(COMPARISONS)} {pick([chance.randint(0, 4), column(table)])})",
            f"{one} IS {pick(['', 'NOT '])}NULL",
            f"{one} {pick(['', 'NOT '])}IN (1, {pick([2, 3, 'NULL'])})",
            f"{one} {pick(['', 'NOT '])}BETWEEN 1 AND {column(table)}",
        ]
    )


def subquery_test(outer, inner):
    where = pick(["", f" WHERE {plain_test(inner)}", f" WHERE {inner}.k = {outer}.k", " WHERE FALSE"])
    negation = pick(["", "NOT "])
    total = f"{pick(['count', 'max', 'sum'])}({column(inner)})"
    return pick(
        [
            f"{value(outer)} {negation}IN (SELECT {value(inner)} FROM {inner}{where})",
            f"{column(outer)} {negation}IN (SELECT {column(inner)} FROM {inner}{where})",
            f"{column(outer)} {negation}IN (SELECT {total} FROM {inner}{where})",
            f"{negation}EXISTS (SELECT {pick([1, total])} FROM {inner}{where})",
            f"{column(outer)} {pick(['=', '<', '>='])} (SELECT {total} FROM {inner}{where})",
        ]
    )


def combined(one, other):
    return pick(
        [
            one,
            f"NOT ({one})",
            f"{one} AND {other}",
            f"{one} OR {other}",
            f"NOT ({one} OR {other})",
            f"NOT ({one} AND {other})",
            f"({one}) IS {pick(['NULL', 'NOT TRUE', 'FALSE'])}",
        ]
    )


def join_using():
    left, right = two_tables()
    shown = pick(["*", "id", f"id, {left}.id AS l, {right}.id AS r", f"id, {OWN_COLUMN[right]}"])
    how = pick([f"{pick(JOINS)} {right} USING ({pick(['id', 'id, k'])})", f"NATURAL {pick(JOINS)} {right}"])
    return f"SELECT {shown} FROM {left} {how}" + pick(["", "", " WHERE id > 2", " WHERE id IS NULL"])


def grouped_join_using():
    left, right = two_tables()
    return f"SELECT id, count(*) FROM {left} {pick(JOINS)} {right} USING (id) GROUP BY id"


def three_tables_using():
    return f"SELECT * FROM a {pick(JOINS)} b USING (id, k) {pick(JOINS)} c USING (id, k)"


def join_on():
    left, right = two_tables()
    on = f"({column(left)} {pick(COMPARISONS)} {column(right)})"
    on += pick(["", f" AND {plain_test(pick([left, right]))}", f" OR {left}.id = {right}.id"])
    where = pick(["", f" WHERE {plain_test(pick([left, right]))}"])
    return (
        f"SELECT {left}.id AS l, {right}.id AS r, {value(right)} AS z FROM {left} {pick(JOINS)} {right} ON {on}{where}"
    )


def three_tables_on():
    first, second = (f"({column(one)} {pick(['=', 'IS NOT DISTINCT FROM'])} {column(to)})" for one, to in ["ab", "bc"])
    return f"SELECT v, w, x FROM a {pick(JOINS)} b ON {first} {pick(JOINS)} c ON {second}"


def set_operation():
    columns = pick(["id", "k", "id, k"])
    first, second, third = (f"SELECT {columns} FROM {pick('abc')}" for _ in range(3))
    both = f"{first} {pick(SET_OPERATIONS)} {second}"
    return pick(
        [
            both,
            f"({both}) {pick(SET_OPERATIONS)} {third}",
            f"{third} {pick(SET_OPERATIONS)} ({both})",
            f"SELECT count(*) FROM ({both}) AS s",
        ]
    )


def filtered():
    table = pick("abc")
    return f"SELECT * FROM {table} WHERE {combined(plain_test(table), plain_test(table))}"


def tested():
    table = pick("abc")
    return f"SELECT id, k, {combined(plain_test(table), plain_test(table))} AS z FROM {table}"


def with_subquery():
    outer, inner = two_tables()
    other = pick([plain_test(outer), plain_test(outer), subquery_test(outer, inner)])
    return f"SELECT * FROM {outer} WHERE {combined(subquery_test(outer, inner), other)}"


def scalar_subquery():
    outer, inner = two_tables()
    total = pick(["count(*)", f"max({column(inner)})", f"count({column(inner)}) + 1"])
    return f"SELECT id, (SELECT {total} FROM {inner} WHERE {inner}.k = {column(outer)}) AS z FROM {outer}"


def grouped():
    table = pick("abc")
    one = column(table)
    total = pick([f"count({one})", f"count(DISTINCT {one})", f"sum({one}) FILTER (WHERE {plain_test(table)})"])
    groups = pick(["id, k", "ROLLUP (id, k)", "GROUPING SETS ((id), (k))"])
    having = pick(["", " HAVING count(*) > 1", f" HAVING min({one}) IS NULL"])
    return f"SELECT id, k, {total} AS z FROM {table} GROUP BY {groups}{having}"


def windowed():
    table = pick("abc")
    order = f"ORDER BY {column(table)} {pick(['ASC', 'DESC'])} NULLS {pick(['FIRST', 'LAST'])}"
    call = pick(["rank()", "dense_rank()", f"sum({column(table)})", "count(*)"])
    window = f"{call} OVER ({pick(['', 'PARTITION BY k '])}{order})"
    return f"SELECT id, k, {window} AS z FROM {table}" + pick(["", " QUALIFY z < 3"])


def limited():
    table = pick("abc")
    order = f"id {pick(['ASC', 'DESC'])} NULLS {pick(['FIRST', 'LAST'])}, k NULLS LAST"
    top = f"SELECT {pick(['', 'DISTINCT '])}id, k FROM {table} ORDER BY {order} LIMIT 4 OFFSET {pick([0, 2])}"
    return pick([top, f"WITH top AS ({top}) SELECT p.id, q.k FROM top AS p JOIN top AS q ON p.k = q.k"])


def direction():
    return f"{pick(['ASC', 'DESC'])} NULLS {pick(['FIRST', 'LAST'])}"


def limit():
    return f"LIMIT {chance.randint(1, 5)}{pick(['', '', ' OFFSET 1', ' OFFSET 3'])}"


def limited_branches():
    """The first sort key is constant in each branch, as `_is_current` is in each file of an scd2 table."""
    flags = chance.sample(pick([["0", "1", "2"], ["TRUE", "FALSE", "TRUE"], ["'p'", "'q'", "'r'"]]), 3)
    rows = " UNION ALL ".join(f"SELECT {flag} AS f, id, k FROM {name}" for flag, name in zip(flags, "abc", strict=True))
    return f"SELECT f, id, k FROM ({rows}) AS s ORDER BY f {direction()}, id {direction()}, k {direction()} {limit()}"


def limited_groups():
    table = pick("abc")
    total = f"{pick(['min', 'max', 'count'])}({column(table)})"
    return f"SELECT id, {total} AS z FROM {table} GROUP BY id ORDER BY z {direction()}, id {direction()} {limit()}"


def limited_subquery():
    outer, inner = two_tables()
    top = f"SELECT id FROM {inner} ORDER BY id {direction()} {limit()}"
    far = f"SELECT 1 FROM {inner} LIMIT 1 OFFSET {pick([3, 99])}"
    return f"SELECT * FROM {outer} WHERE " + pick([f"id IN ({top})", f"id NOT IN ({top})", f"EXISTS ({far})"])


def compared_rows():
    table = pick("abc")
    test = f"({column(table)}, {column(table)}) {pick(['<', '<=', '>', '>=', '=', '<>'])} (2, {pick([0, 1, 2])})"
    return f"SELECT * FROM {table} WHERE {pick(['', 'NOT '])}({test})"


def distinct_on():
    table = pick("abc")
    repeated = pick(["", "k, ", "id DESC NULLS LAST, "])
    return f"SELECT DISTINCT ON (k) k, id FROM {table} ORDER BY k, {repeated}id DESC NULLS LAST"


SHAPES = [
    join_using,
    grouped_join_using,
    three_tables_using,
    join_on,
    three_tables_on,
    set_operation,
    filtered,
    tested,
    with_subquery,
    with_subquery,
    with_subquery,
    scalar_subquery,
    grouped,
    windowed,
    limited,
    limited_branches,
    limited_branches,
    limited_groups,
    limited_subquery,
    compared_rows,
    distinct_on,
]


def by_the_standard(query):
    """DuckDB compares rows as structs, in which NULL is a value. So it gets what the SQL standard says that they mean."""

    def written_out(found):
        first, second, sign, third, fourth = found.groups()
        if sign in ("=", "<>"):
            return f"{first} {sign} {third} {'AND' if sign == '=' else 'OR'} {second} {sign} {fourth}"
        return f"{first} {sign[0]} {third} OR ({first} = {third} AND {second} {sign} {fourth})"

    return re.sub(r"\(([\w.]+), ([\w.]+)\) ([<>=]+) \((\d), (\d)\)", written_out, query)


def shown(cell):
    return "NULL" if cell is None else str(cell).lower()


with duckdb.connect() as connection:
    for name in OWN_COLUMN:
        write_table(name)
        connection.read_csv(str(folder / f"{name}.csv"), header=True, dtype=["BIGINT"] * 3).to_table(name)
    cases = []
    for query in (shape() for shape in SHAPES for _ in range(count)):
        rows = [" | ".join(map(shown, row)) for row in connection.execute(by_the_standard(query)).fetchall()]
        cases.append({"sql": query, "rows": sorted(rows)})
print(json.dumps(cases))
