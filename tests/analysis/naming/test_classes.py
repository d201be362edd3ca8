"""`--by class`."""

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import flat_rows
from pex.model.symbol import SymbolKind
from pex.runtimes.languages import language_of
from tests.analysis.build import call, collection, native
from tests.analysis.profiles import profiled


@pytest.mark.parametrize(
    ("kind", "procedure", "expected"),
    [
        ("PYTHON", "Ledger.post", "Ledger"),
        ("PYTHON", "Ledger.Entry.total", "Ledger.Entry"),
        ("PYTHON", "Ledger.post.<locals>.<lambda>", "Ledger"),
        ("PYTHON", "main.<locals>.<listcomp>.<lambda>", ""),
        ("PYTHON", "main.<locals>.Local.run", "main.<locals>.Local"),
        ("PYTHON", "<module>", ""),
        ("BUILTIN", "list.append", "list"),
        ("NATIVE", "long pay::Table<std::string>::find(a::b const&) const", "pay::Table"),
        ("NATIVE", "geo::Vec::operator<(geo::Vec)", "geo::Vec"),
        ("NATIVE", "geo::Vec::operator std::string()", "geo::Vec"),
        ("NATIVE", "Scene::draw()::{lambda(int)#1}::operator()(int) const", "Scene"),
        ("NATIVE", "<alloc::vec::Vec<T> as core::ops::Drop>::drop", "alloc::vec::Vec"),
        ("NATIVE", "xz+0x4a10", ""),
    ],
)
def test_class_of_a_name(kind, procedure, expected):
    assert language_of(SymbolKind[kind]).class_of(procedure) == expected


def test_methods_add_up_across_files_and_count_their_total_once():
    hit = call(native("Sphere::hit(Ray)", file="/src/sphere.h"), calls=5, cpu=3)
    made = collection(
        call(
            native("main", file="/src/main.cpp"),
            call(native("Sphere::draw()", file="/src/sphere.cpp"), hit, cpu=2),
            cpu=1,
        )
    )
    rows = flat_rows(made, Query(by=("class",)))
    assert [(row["procedure"], row["module"], row["calls"], row["cum_cpu_us"]) for row in rows] == [
        ("Sphere", None, 6, 5000),
        ("(no class)", "main.cpp", 1, 6000),
    ]
    assert [row["procedure"] for row in flat_rows(made, Query(by=("class",), match=("sph*",)))] == ["Sphere"]


def test_a_pattern_selects_classes_in_a_profile_too():
    made = profiled({"app:main app:Ledger.post": 3, "app:main app:Till.open": 2})
    rows = flat_rows(made, Query(by=("class",), match=("ledger",)))
    assert [(row["procedure"], row["samples"]) for row in rows] == [("Ledger", 3)]
