"""Which functions are allocation wrappers."""

import pytest

from tests.analysis.build import call, native
from tests.analysis.heaps import c, held, with_heap
from tests.analysis.traces import rows


def payers(*paths, named=c, **more):
    made = with_heap(*paths, named=named, **more)
    return {row["procedure"] for row in rows(made, type="heap", charge_back=True)}


@pytest.mark.parametrize(
    "name",
    [
        *("xmalloc", "ztrymalloc_usable_internal", "ngx_pnalloc", "g_malloc0", "xstrdup", "sqlite3Realloc"),
        *("xmalloc.constprop.0", "operator new[](unsigned long)", "Pool::operator new(unsigned long)", "__rust_alloc"),
    ],
)
def test_by_name(name):
    assert payers(held(["main", "load", (c(name), 1)], 10)) == {"load"}


@pytest.mark.parametrize("name", ["allocate", "malloc_storm", "leaky_alloc", "reallocate_seats", "leak_realloc"])
def test_a_name_that_only_mentions_allocating_is_not_enough(name):
    assert payers(held(f"main {name}", 10)) == {name}


def test_a_word_before_an_allocators_name_needs_two_calls():
    assert payers(held("main load@2 safe_malloc", 10), held("main load@3 safe_malloc", 10)) == {"load"}


def test_a_stripped_launcher_leaves_the_blame_to_its_library():
    library = [(native(name, "libruby.so"), 0) for name in ("rb_run", "rb_str_times", "ruby_xmalloc2")]
    launcher = native("ruby+0x10b0", "ruby", "/src/ruby"), 0
    assert payers(held([launcher, *library], 10), held([launcher], 5)) == {"rb_str_times", "ruby+0x10b0"}


def test_an_allocator_that_a_program_offers_to_its_modules():
    plugin = native("remember", "leak.so", "/src/leak.c", 1)
    assert payers(held(["main", (plugin, 3), "RM_Alloc", "zmalloc"], 10)) == {"remember"}


def test_a_server_without_lines_is_a_library_to_a_module_with_them():
    plugin = native("remember", "leak.so", "/src/leak.c", 1)
    assert payers(held(["main@0", (plugin, 3), "createString@0"], 10), held("main@0 accept@0", 5)) == {
        "remember",
        "accept",
    }


def test_the_insides_of_a_named_allocator():
    assert payers(held(["main", "load", "ngx_palloc", (c("nginx+0x4a10"), 1), "ngx_alloc"], 10)) == {"load"}


def test_layers_whose_callers_choose_the_size():
    paths = [held("main set sdsnew _sdsnew zmalloc", 20), held("main get sdsnew _sdsnew zmalloc", 900)]
    assert payers(*paths) == {"set", "get"}


def test_a_constructor_chooses_its_own_size():
    assert payers(held("main a new_node", 48), held("main b new_node", 480, blocks=10)) == {"new_node"}


def test_a_long_function_needs_many_callers():
    paths = [held(f"main f{n} grow", 10 * n) for n in range(1, 5)]
    assert payers(*paths[:2], long=["grow"]) == {"grow"}
    assert payers(*paths, long=["grow"]) == {"f1", "f2", "f3", "f4"}


def test_a_function_that_does_other_work_is_no_wrapper():
    paths = [held("main a parse", 100, blocks=10), held("main b parse", 900, blocks=10)]
    assert payers(*paths) == {"a", "b"}
    assert payers(*paths, held("main a parse token", 8)) == {"parse", "token"}
    assert payers(*paths, paths={0: [call(c("parse"), calls=2)]}) == {"parse"}


def test_python_functions_are_never_wrappers():
    made = with_heap(held("main a xmalloc", 10), held("main b xmalloc", 900))
    assert [row["procedure"] for row in rows(made, type="heap", charge_back=True)] == ["xmalloc"]


def test_templates_of_the_standard_library():
    vector = native("std::vector<int>::push_back(int)", file="/usr/include/c++/12/vector")
    assert payers(held(["main", "load", (vector, 3)], 10)) == {"load"}
