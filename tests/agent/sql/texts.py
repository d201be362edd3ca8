"""The agent's normalizer, and statements with a secret in each literal. Seeded tests and the fuzzer share these."""

import ctypes
import subprocess
from random import Random

from pex.abi.libraries import PACKAGE

DIALECTS = ("any", "sqlite", "postgresql", "mysql")
SIZE = 4000
SECRET = "zq7"
_PIECES = [SECRET] * 6 + [*"'\"`\\ \n\r;,()[]#$?%é", "--", "/*", "*/", "$$", "$a$", " FROM ", "' OR '"]
_TEMPLATES = (
    "SELECT {}, name FROM t WHERE a = {} AND b IN ({}, {}) ORDER BY c LIMIT {}",
    "INSERT INTO t (a, b) VALUES ({}, {}), ({}, lower({}))",
    "UPDATE t SET a = {} || {}, b = CASE WHEN c THEN {} ELSE {} END WHERE {} = d",
    "DELETE FROM t WHERE a LIKE {} ESCAPE {} OR b IS DISTINCT FROM {}; SELECT trim({} FROM {})",
    "CREATE TABLE t (a text DEFAULT {}, b text CHECK (b <> {}))",
    "ALTER USER bob WITH PASSWORD {} VALID UNTIL {}",
)


class Normalizer:
    def __init__(self, folder, compiler="cc"):
        sources = [PACKAGE / "agent/sql" / name for name in ("tokens.c", "normalize.c")]
        options = ["-D_GNU_SOURCE", "-O1", "-shared", "-fPIC", f"-I{PACKAGE}", "-o", folder / "normalize.so"]
        subprocess.run([compiler, *options, *sources], check=True)
        self.library = ctypes.CDLL(folder / "normalize.so")

    def __call__(self, text, dialect):
        normal = ctypes.create_string_buffer(b"\xff" * (SIZE + 64))
        encoded = text if isinstance(text, bytes) else text.encode()
        size = self.library.sql_normalize(encoded, DIALECTS.index(dialect), normal)
        assert (len(normal.value), normal.raw[SIZE:-1]) == (size, b"\xff" * 64)
        return normal.value.decode(errors="surrogateescape")

    def try_bytes(self, data):
        """Takes them as text, and then as the seed of a statement."""
        for dialect in DIALECTS:
            self(data, dialect)
        self.try_statement(Random(data))

    def try_statement(self, random):
        """Whole, it may be in a server's unusual mode for backslashes. Cut short, it is in the usual one."""
        dialect, is_usual = random.choice(DIALECTS[1:]), random.random() < 0.7
        escapes = dialect != "sqlite" and is_usual == (dialect == "mysql")
        template = random.choice(_TEMPLATES)
        text = template.format(*(_value(random, dialect, escapes) for _ in range(template.count("{}"))))
        for each in (text, *[text[: random.randrange(len(text))]] * is_usual):
            for known in (dialect, "any"):
                assert SECRET not in self(each, known), (known, each)


def _value(random, dialect, escapes):
    content = "".join(random.choices(_PIECES, k=random.randrange(7)))

    def quoted(quote, escapes=escapes):
        inner = content.replace("\\", "\\\\") if escapes else content
        return quote + inner.replace(quote, random.choice([quote, "\\"][: 1 + escapes]) + quote) + quote

    one_line, flat = content.replace("\n", " ").replace("\r", " "), content.replace("*", "+")
    forms = [quoted("'"), "N" + quoted("'"), f"/* {flat} */ 1", f"-- {one_line}\n-1.5e+3"]
    forms += {
        "sqlite": [quoted('"'), f"x'{SECRET}'"],
        "postgresql": ["E" + quoted("'", True), f"$tag${content}$tag$", f"/* /* {flat} */ {flat} */ 2"],
        "mysql": [quoted('"'), "_utf8mb4" + quoted("'"), f"# {one_line}\n3", f"0x{SECRET}"],
    }[dialect]
    return random.choice(forms)
