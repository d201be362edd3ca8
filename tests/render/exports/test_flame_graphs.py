"""Folded stacks and speedscope's format."""

import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest

from pex.analysis.paths.shaping import DEEPEST
from tests.analysis.build import MS, call, chain, collection
from tests.analysis.profiles import profiled
from tests.render.exports.examples import ODD, SORTS, exported, heap, overflowed, tree
from tests.render.exports.readers import folded, speedscope


def short(stacks):
    return {" ".join(frame.partition(" (")[0] for frame in stack): weight for stack, weight in stacks.items()}


@pytest.mark.parametrize("sort", SORTS)
def test_totals(sort, tmp_path):
    make, metric, total = SORTS[sort]
    (profile,) = speedscope(exported(make(), "speedscope", tmp_path, metric=metric)).values()
    lines = folded(exported(make(), "folded", tmp_path, metric=metric))

    assert sum(profile.values()) == total
    assert sum(lines.values()) == (total // 1000 if metric in ("elapsed", "cpu") else total)


def test_each_path_has_its_own_figure(tmp_path):
    expected = {"main": 1, "main walk": 1, "main walk step": 1, "main walk step walk": 2, "main walk step walk leaf": 3}
    expected |= {"main leaf": 5, "main gen": 2, "leaf": 6, "leaf len": 1, "leaf leaf": 4}

    assert short(folded(exported(tree(), "folded", tmp_path))) == {path: 1000 * ms for path, ms in expected.items()}
    stacks = speedscope(exported(tree(), "speedscope", tmp_path))["RUN: elapsed"]
    assert short(stacks) == {path: MS * ms for path, ms in expected.items()}


@pytest.mark.parametrize("word", ["read_bytes", "INLINE_READ_BYTES"])
def test_a_metric_is_named_as_in_reports(word, tmp_path):
    assert folded(exported(tree(), "folded", tmp_path, metric=word)) == {("main (app:1)", "leaf (app:1)"): 4096}


def test_times_below_a_microsecond_still_add_up(tmp_path):
    made = collection(call("main", *(call(f"f{n}", cpu=0.0004) for n in range(100))))

    assert sum(folded(exported(made, "folded", tmp_path, metric="cpu_us")).values()) == 40


def test_jobs_and_threads_apart(tmp_path):
    lines = folded(exported(tree(), "folded", tmp_path, by=("thread",)))
    assert lines["kid.py (pid 200)", "second (tid 201)", "leaf (app:1)"] == 6000

    profiles = speedscope(exported(replace(tree(), merge_jobs=False), "speedscope", tmp_path))
    totals = {name: sum(stacks.values()) for name, stacks in profiles.items()}
    assert totals == {"app.py (pid 100): elapsed": 15 * MS, "kid.py (pid 200): elapsed": 11 * MS}


def test_samples_by_procedure_or_statement(tmp_path):
    assert folded(exported(profiled(), "folded", tmp_path))["main (main.c:1)", "rate (tax.c:10)"] == 550

    path = exported(profiled(), "speedscope", tmp_path, by=("statement",))
    assert speedscope(path)["RUN: samples on a processor"]["main (main.c:2)", "rate (tax.c:12)"] == 500
    assert {"name": "rate (tax.c:13)", "file": "/src/tax.c", "line": 13} in json.loads(path.read_text())["shared"][
        "frames"
    ]


def test_a_heap_trace_gives_its_peak(tmp_path):
    assert short(folded(exported(heap(), "folded", tmp_path))) == {"main": 70, "main load": 500}


def test_folded_paths_are_shared_out_where_that_is_known(tmp_path):
    assert short(folded(exported(overflowed(1), "folded", tmp_path)))["main via0 (folded paths) deep"] == 4000
    assert short(folded(exported(overflowed(2), "folded", tmp_path)))["main via1 (folded paths)"] == 3000


def test_a_name_stays_one_frame(tmp_path):
    assert list(folded(exported(collection(call(ODD, cpu=1)), "folded", tmp_path))) == [
        ("(3) <[u8, 4]>::x\\n9 \\xff (налог.rs:7)",)
    ]


def test_deep_recursion_does_not_grow_with_its_square(tmp_path):
    made = collection(chain(["down"] * 2999, call("leaf", cpu=7), cpu=1))
    lines = folded(exported(made, "folded", tmp_path))
    folds = ("down (app:1)",) * DEEPEST + ("(folded paths)",)

    assert len(lines) == DEEPEST + 2
    assert (lines[*folds, "down (app:1)"], lines[*folds, "leaf (app:1)"]) == ((2999 - DEEPEST) * 1000, 7000)
    assert len(json.loads(exported(made, "speedscope", tmp_path).read_text())["profiles"][0]["events"]) == 6000


def test_a_metric_that_is_zero_throughout(tmp_path):
    assert folded(exported(tree(), "folded", tmp_path, metric="faults")) == {}
    assert speedscope(exported(tree(), "speedscope", tmp_path, metric="faults")) == {"RUN: faults": {}}


@pytest.mark.parametrize("make", [tree, profiled])
def test_speedscope_against_its_published_schema(make, tmp_path):
    package = Path(__file__).resolve().parents[3] / ".venv/speedscope/node_modules/speedscope"
    if not package.exists():
        pytest.skip("needs its schema: npm install --prefix .venv/speedscope speedscope")
    schema = json.loads((package / "dist/release/file-format-schema.json").read_text())
    file = json.loads(exported(make(), "speedscope", tmp_path).read_text())
    jsonschema.validate(file, schema)
    del file["profiles"][0]["unit"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(file, schema)
