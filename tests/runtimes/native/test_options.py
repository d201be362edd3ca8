"""A definition's options mean for native code what they do for Python."""


def test_flat_agrees_with_the_tree(profile, built):
    program = built("throws.cpp")
    flat, tree = profile(program, dtaorg="*FLAT"), profile(program)
    assert not len(flat.data.tree)
    assert flat.calls == tree.calls
    assert {row["procedure"]: row["calls_made"] for row in flat.flat} == {
        row["procedure"]: row["calls_made"] for row in tree.flat
    }


def test_task_chooses_threads_by_the_name_that_they_give_themselves(profile, built):
    figures = profile(built("threads.c"), task=["worker-1", "worker-3"])
    figures.assert_calls(leaf=20_000, main=0)
    assert figures.ending_in("leaf") == {"worker/leaf": 20_000}


def test_maxstg_folds_paths_and_keeps_the_counts(profile, built):
    figures = profile(built("many_paths.c"), maxstg=1024)
    figures.assert_calls(left=65_536, right=65_535)
    assert "maxstg" in figures.warnings
    assert figures.path.stat().st_size < 2 * 2**20
