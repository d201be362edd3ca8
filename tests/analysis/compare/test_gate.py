"""What fails the gate, and what does not."""

from dataclasses import replace

import pytest

from pex.analysis.compare.comparison import Gate, compare
from pex.analysis.query.query import Query
from pex.model import metrics
from pex.model.errors import PexError
from tests.analysis.build import MS, call, collection
from tests.analysis.profiles import profiled, sampled_job

STEADY = dict.fromkeys("abcdefgh", 100)


def run(figure, rows):
    return collection(*(call(name, **{figure: value}) for name, value in rows.items()))


def failing(base, new, metric=None, limit=10, query=None, **gate):
    found = compare(base, new, query or Query(), metric, Gate(limit, **gate))
    names = [change.pair.shown["procedure"] for change in found.changes if change.failed]
    assert found.failed == bool(names or found.total.failed)
    return names + ["total"] * found.total.failed


@pytest.mark.parametrize(
    ("after", "options", "expected"),
    [
        ({"tiny": 11}, {}, []),
        ({"tiny": 12}, {}, ["tiny"]),
        ({"tiny": 12}, {"min_percent": 1}, []),
        ({"big": 10**6 + 1}, {"limit": 0}, ["big", "total"]),
        ({"big": 5}, {"limit": 0}, []),
        ({"fresh": 1000}, {}, []),
        ({"fresh": 200_000}, {}, ["total"]),
    ],
)
def test_calls_are_exact(after, options, expected):
    before = {"big": 10**6, "tiny": 10}
    assert failing(run("calls", before), run("calls", before | after), "calls", **options) == expected


@pytest.mark.parametrize(
    ("after", "options", "expected"),
    [
        ({"a": 145}, {}, ["a"]),
        ({"a": 145}, {"limit": 50}, []),
        ({"a": 125}, {}, []),
        ({"tiny": 10}, {}, []),
        ({"tiny": 10}, {"exact": True}, ["tiny"]),
        ({"tiny": 10}, {"min_percent": 0.5}, ["tiny"]),
        (dict.fromkeys(STEADY, 130), {}, ["total"]),
        (dict.fromkeys(STEADY, 130), {"exact": True}, [*STEADY, "total"]),
        (dict.fromkeys(STEADY, 130) | {"a": 180}, {}, ["a", "total"]),
        (dict.fromkeys(STEADY, 300), {}, [*STEADY, "total"]),
        (dict(zip(STEADY, (125, 80, 115, 90, 120, 85, 100, 95), strict=True)), {}, []),
        ({"fresh": 300}, {}, ["total"]),
    ],
)
def test_times_allow_for_noise(after, options, expected):
    before = STEADY | {"tiny": 1}
    assert failing(run("cpu", before), run("cpu", before | after), **options) == expected


def test_more_calls_everywhere_are_not_put_down_to_the_machine():
    more = collection(*(call(name, cpu=140, calls=2) for name in STEADY))
    assert "total" in failing(run("cpu", STEADY), more)


def test_more_calls_make_a_smaller_rise_count():
    more = collection(*(call(name, cpu=125, calls=2) if name == "a" else call(name, cpu=100) for name in STEADY))
    assert failing(run("cpu", STEADY), more) == ["a"]


def test_a_sleep_fails_elapsed_time_and_a_busy_machine_does_not():
    base = run("cpu", STEADY)
    busy = collection(*(call(name, cpu=100, wait=80) for name in STEADY))
    sleepy = collection(*(call(name, cpu=100, wait=300 * (name == "a")) for name in STEADY))
    assert failing(base, busy, "elapsed") == []
    assert failing(base, sleepy, "elapsed") == failing(base, sleepy, "wait") == ["a", "total"]
    assert "--metric elapsed" in compare(base, sleepy, Query(), "cpu", Gate()).warnings[-1]
    by_default = [compare(base, new, Query(), None, Gate(10)) for new in (sleepy, busy)]
    assert [(each.new.metric, each.failed) for each in by_default] == [
        ("inline_elapsed_us", True),
        ("inline_cpu_us", False),
    ]


def test_samples_allow_for_chance():
    def split(share, **more):
        return profiled({"f": share, "g": more.pop("total") - share}, **more)

    assert failing(split(40, total=200), split(60, total=200)) == []
    assert failing(split(4000, total=20_000), split(6000, total=20_000)) == ["f"]
    assert failing(split(4000, total=20_000, readings=200), split(6000, total=20_000, readings=200)) == []
    assert failing(profiled({"f": 4000}), profiled({"f": 6000})) == ["f", "total"]


def test_samples_that_were_missed_neither_hide_a_rise_nor_make_one():
    def sampled(samples, cpu):
        return profiled({"f": samples}, jobs=[sampled_job(cpu=cpu * MS)])

    assert failing(sampled(4000, 4000), sampled(4000, 6000)) == ["f", "total"]
    assert failing(sampled(4000, 6000), sampled(6000, 6000)) == []


def test_samples_of_another_interval_are_scaled():
    coarse = profiled({"f": 400})
    coarse.profile = replace(coarse.profile, interval_ns=10 * MS)
    assert compare(coarse, profiled({"f": 4000}), Query(), None, Gate()).changes[0].status == "same"


def test_system_calls_are_exact():
    base, new = (profiled(svc={("main:2", "read"): count}) for count in (10, 12))
    (change,) = compare(base, new, Query(), "count", Gate(10)).changes
    assert (change.pair.shown["svc"], change.failed) == ("read", True)


def test_a_cumulative_figure_that_some_rows_lack_is_refused():
    flat = collection(flat={0: [call("a:f", cpu=1), call("a:g", cpu=1), call("b:f", cpu=1)]})
    with pytest.raises(PexError, match="needs call paths"):
        compare(flat, flat, Query(by=("module",)), "cum_cpu", Gate())


def test_match_narrows_the_gate_and_its_total():
    base, new = run("calls", {"a": 10, "b": 10}), run("calls", {"a": 10, "b": 99})
    assert failing(base, new, "calls", query=Query(match=("a",))) == []


@pytest.mark.parametrize(
    ("new", "metric", "query", "message"),
    [
        (profiled(), None, Query(), "did not measure the same things"),
        (run("cpu", STEADY), "cals", Query(), "Did you mean calls"),
        (run("cpu", STEADY), "procedure", Query(), "no such column"),
        (run("cpu", STEADY), None, Query(match=("nothing",)), "a pass would mean nothing"),
        (collection(), "calls", Query(type="stats"), "a pass would mean nothing"),
    ],
)
def test_refusals(new, metric, query, message):
    with pytest.raises(PexError, match=message):
        failing(run("cpu", STEADY), new, metric, query=query)


def test_a_metric_has_the_noise_that_it_declares(monkeypatch):
    runs = [run("sync_io", {"a": count}) for count in (100, 140)]
    assert failing(*runs, "sync_io") == ["a", "total"]
    monkeypatch.setattr(metrics, "JOB_METRICS", (replace(metrics.SYNC_IO, noise=50),))
    assert failing(*runs, "sync_io") == []
