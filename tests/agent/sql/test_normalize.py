"""The text under which a statement is counted."""

from random import Random

import pytest

from tests.agent.sql.texts import DIALECTS, Normalizer
from tests.runtimes.native.toolchain import need

ALL = " ".join(DIALECTS)
CASES = [
    (ALL, " select *\n\tfrom t  where ( a=1 ) and b = 'it''s' ; ", "select * from t where (a=?) and b = ?"),
    (ALL, "SELECT -1, 2.5e-3, .5, 0xFF, x'00', a - 1, a2 FROM t1", "SELECT ?, ?, ?, ?, ?, a - ?, a2 FROM t1"),
    (ALL, "SELECT ?, ?2, $3, %s, %(name)s, a %% 2", "SELECT ?, ?, ?, ?, ?, a % ?"),
    (ALL, "SELECT true, NULL WHERE a IS NULL OR b IS NOT true", "SELECT ?, ? WHERE a IS NULL OR b IS NOT true"),
    (ALL, "SELECT/* it's 1 */a -- it's 2\nFROM t /* 3", "SELECT a FROM t"),
    (ALL, "SELECT a WHERE b IN (1, -2,3) AND c IN (4) AND d(5, 6)", "SELECT a WHERE b IN (?) AND c IN (?) AND d(?, ?)"),
    (ALL, "SELECT a WHERE (b, c) IN ((1, 2), (3, 4))", "SELECT a WHERE (b, c) IN ((?, ?))"),
    (
        ALL,
        "INSERT INTO t VALUES (1, f(2)), (3, DEFAULT),(4, 5) RETURNING a",
        "INSERT INTO t VALUES (?, f(?)) RETURNING a",
    ),
    (
        ALL,
        'SAVEPOINT "s1402_x7"; ROLLBACK TO sa_savepoint_2; RELEASE outer',
        "SAVEPOINT ?; ROLLBACK TO ?; RELEASE outer",
    ),
    (ALL, "DECLARE c_17 CURSOR FOR SELECT a1 FROM t2", "DECLARE ? CURSOR FOR SELECT a1 FROM t2"),
    (ALL, "FETCH 100 FROM c_17", "FETCH ? FROM ?"),
    (ALL, "CREATE USER bob IDENTIFIED BY tiger; SELECT 1", "CREATE USER bob IDENTIFIED ?; SELECT ?"),
    (ALL, 'ALTER ROLE bob PASSWORD "tiger"', "ALTER ROLE bob PASSWORD ?"),
    (ALL, "CREATE TABLE u (id int PRIMARY KEY, password text)", "CREATE TABLE u (id int PRIMARY KEY, password text)"),
    (ALL, "UPDATE u SET password = 'tiger' WHERE id = 1", "UPDATE u SET password = ? WHERE id = ?"),
    (ALL, "SET app.tenant TO acme", "SET app.tenant TO ?"),
    (ALL, "PRAGMA key = tiger; PRAGMA rekey(lion)", "PRAGMA key = ?; PRAGMA rekey(?)"),
    (ALL, "SELECT a WHERE b = 'cut sho", "SELECT a WHERE b = …"),
    (ALL, "SELECT a WHERE b = 'O'Brien'", "SELECT a WHERE b = …"),
    (ALL, "SELECT größe FROM 表", "SELECT größe FROM 表"),
    (
        "sqlite mysql any",
        'SELECT "t"."a", "x" FROM "t" WHERE "b" = ? AND c = "y"',
        'SELECT "t"."a", ? FROM "t" WHERE "b" = ? AND c = ?',
    ),
    ("sqlite mysql any", 'INSERT INTO "t" ("a", "b") VALUES ("x", "y")', 'INSERT INTO "t" ("a", "b") VALUES (?, ?)'),
    (
        "sqlite",
        r"SELECT [it's], `b` WHERE c LIKE :a ESCAPE '\' OR @b",
        "SELECT [it's], `b` WHERE c LIKE ? ESCAPE ? OR ?",
    ),
    (
        "sqlite any",
        "CREATE TABLE t (a DEFAULT tiger NOT NULL, b DEFAULT `lion`, c DEFAULT CURRENT_TIME)",
        "CREATE TABLE t (a DEFAULT ? NOT NULL, b DEFAULT ?, c DEFAULT CURRENT_TIME)",
    ),
    ("sqlite", "ALTER TABLE t ADD a DEFAULT [tiger]", "ALTER TABLE t ADD a DEFAULT ?"),
    ("sqlite", "ATTACH tiger AS a; ATTACH DATABASE [lion] AS b", "ATTACH ? AS a; ATTACH DATABASE ? AS b"),
    (
        "sqlite",
        "CREATE TRIGGER a INSERT ON t BEGIN SELECT RAISE(FAIL, tiger); END",
        "CREATE TRIGGER a INSERT ON t BEGIN SELECT RAISE(FAIL, ?); END",
    ),
    (ALL, "ALTER ROLE bob SET app.token = tiger", "ALTER ROLE bob SET app.token = ?"),
    (ALL, "ALTER SYSTEM SET app.token TO tiger", "ALTER SYSTEM SET app.token TO ?"),
    ("sqlite", 'VACUUM INTO "file"', "VACUUM INTO ?"),
    ("postgresql", 'SELECT "a""b", $$it\'s$$, $q$ $$ $q$, a #> b', 'SELECT "a""b", ?, ?, a #> b'),
    ("postgresql", r"SELECT E'\'', 'C:\', a", "SELECT ?, ?, a"),
    ("postgresql", "SELECT E'a'\n'\\' x', b", "SELECT ?, b"),
    ("postgresql", "SELECT /* a /* b */ c */ ANY(ARRAY[[1,2],[3,4]])", "SELECT ANY(ARRAY[[?]])"),
    ("postgresql", "SELECT a WHERE b IN ('1'::uuid, '2'::uuid)", "SELECT a WHERE b IN (?::uuid)"),
    ("mysql", r"SELECT 'it\'s', _utf8'a', `b` # it's" "\n, 5--1", "SELECT ?, ?, `b`, ?-?"),
    ("mysql postgresql any", r"SELECT 'a\', ' b ', \' c'", "SELECT …"),
    ("any", "SELECT q'[it's]', a", "SELECT …"),
]


@pytest.fixture(scope="module")
def normalized(tmp_path_factory):
    return Normalizer(tmp_path_factory.mktemp("normalizer"), need("cc"))


@pytest.mark.parametrize(("dialects", "text", "expected"), CASES)
def test_a_statement(normalized, dialects, text, expected):
    assert {each: normalized(text, each) for each in dialects.split()} == dict.fromkeys(dialects.split(), expected)


def test_long_statements_keep_what_tells_them_apart(normalized):
    columns, numbers = ", ".join(f"t.column{each}" for each in range(900)), ", ".join(map(str, range(100_000)))
    text = normalized(f"SELECT {columns} FROM t WHERE a IN ({numbers}) AND b = 1", "any")
    assert text.startswith("SELECT t.column0, ")
    assert text.endswith(", … FROM t WHERE a IN (?) AND b = ?")
    assert normalized(f"SELECT a FROM t GROUP BY {columns}", "any").endswith(" …")
    assert normalized("SELECT " + "(" * 100 + "1" + ")" * 101, "any") == "SELECT " + "(" * 100 + "?" + ")" * 101


def test_no_literal_gets_through(normalized):
    for seed in range(4000):
        normalized.try_statement(Random(seed))


def test_any_text_at_all(normalized):
    pieces = [word.encode() for _, text, _ in CASES for word in text.split(" ")] + [b"\xff", b"\\", b" ", b"(" * 20]
    for seed in range(500):
        normalized.try_bytes(b" ".join(Random(seed).choices(pieces, k=seed * 2 if seed % 25 == 0 else 20)))
