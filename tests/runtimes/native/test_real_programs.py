"""The system's own programs, and CPython: their output is the same, and the counts are callgrind's."""

import sys
from collections import Counter
from pathlib import Path

import pytest

from pex.symbols.elf.debug_file import find_debug_file
from pex.symbols.elf.file import Elf
from pex.symbols.patching.hooks import choose_hooks
from tests.runtimes.native.callgrind import executions
from tests.runtimes.native.toolchain import need

SQL = """
create table t(a integer primary key, b text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)
    insert into t select i, printf('%x', i * 7919) from n;
create index by_b on t(b);
select substr(b, 1, 1), count(*), max(b) from t where b like '%a%' group by 1 order by 2 desc, 1;
"""
LUA = """
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local numbers = coroutine.wrap(function() for i = 1, 100 do coroutine.yield(i) end end)
for i = 1, 100 do print(numbers(), pcall(error, "error " .. i)) end
print(fib(18), string.rep("ab", 50):gsub("a", string.upper))
"""
PYTHON = """
import json, threading
thread = threading.Thread(target=lambda: print(json.dumps([divmod(n, 7) for n in range(1000)])))
thread.start()
thread.join()
"""


def assert_nearly_all_patched(figures):
    assert len(figures.data.skipped) < 0.05 * sum(hooked.patchable for hooked in figures.data.objects)
    figures.assert_whole()


@pytest.mark.parametrize("command", [["xz", "-T1", "-c", "numbers"], ["sqlite3", ":memory:", SQL]], ids=lambda c: c[0])
def test_counts_equal_callgrinds(pex, profile, command):
    need(command[0])
    (pex.cwd / "numbers").write_text("\n".join(map(str, range(20_000))))
    figures = profile(*command, dtaorg="*FLAT")
    assert_nearly_all_patched(figures)
    truth, compared = executions(command, pex.cwd), 0
    for hooked in figures.data.objects:
        elf, expected, counted = Elf(Path(hooked.path)), Counter(), Counter()
        for address, name in choose_hooks(elf, find_debug_file(elf, None), hooked.program).names_by_address().items():
            expected[name.procedure] += truth[hooked.path][address]
        for row in figures.flat:
            if row["program"] == hooked.program and row["procedure"] in expected:
                counted[row["procedure"]] += row["calls"]
        assert +counted == +expected, hooked.program
        compared += len(+expected)
    assert compared > 100


def test_lua(profile):
    figures = profile(need("lua5.4"), "-e", LUA)
    figures.assert_calls(lua_resume=100, lua_error=100)
    assert_nearly_all_patched(figures)


def test_git(pex, profile):
    need("git")
    script = """set -e; rm -rf clone; git init -q -b main clone; cd clone
        seq 1000 > file; git add file; git commit -qm first; seq 2 1001 > file; git commit -qam second
        git gc -q; git log -p --stat; git grep -c 99"""
    people = {"NAME": "A", "EMAIL": "a@example.org", "DATE": "2001-02-03T04:05:06Z"}
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in people.items()}
    env |= {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    figures = profile("sh", "-c", script, env=env, pgm="git", dtaorg="*FLAT")
    assert figures.programs == {"git"}
    assert len(figures.flat) > 500
    assert_nearly_all_patched(figures)


def test_cpython_as_a_c_program(profile):
    figures = profile(sys.executable, "-S", "-c", PYTHON, pgm=["libpython*", "python3*"], dtaorg="*FLAT")
    assert figures.calls["PyNumber_Divmod"] + figures.calls["builtin_divmod"] >= 1000
    assert {row["kind"] for row in figures.flat} == {"native"}
    assert_nearly_all_patched(figures)
