"""The keys of definitions, valid or nearly so, for hypothesis to draw."""

from hypothesis import strategies as st

from pex.definition.events import members
from pex.definition.model import EVENT_KEYS, KEYS

PARTS = st.sampled_from(["*", "*ALL", "all", "none", ".", "007", "0*", "a b", "a,b", "a/b", "all/all", 'é"\\', "pay*"])
CODE = st.one_of(
    st.lists(PARTS, min_size=1, max_size=4).map(" ".join),
    st.dictionaries(st.sampled_from(["program", "module", "procedure"]), PARTS, min_size=1),
)
JOB = st.lists(PARTS, min_size=1, max_size=3).map("/".join)
SETTINGS = st.one_of(
    st.fixed_dictionaries({"text": st.text(max_size=20), "maxstg": st.integers(64, 2**24)}),
    st.fixed_dictionaries({"job": st.lists(JOB, min_size=1, max_size=2)}),
    st.fixed_dictionaries({"task": st.lists(PARTS, max_size=2)}),
    st.fixed_dictionaries({"pgm": st.lists(CODE, max_size=2)}),
    st.fixed_dictionaries({"trigger": CODE}),
    st.fixed_dictionaries(
        {
            "type": st.just("profile"),
            "interval": st.floats(0.1, 200),
            "svc": st.booleans(),
            "heap": st.booleans() | st.integers(0, 2**30),
            "pgm": st.fixed_dictionaries({"pane": st.integers(1, 65536)}),
        }
    ),
    st.fixed_dictionaries(
        {"type": st.just("trace")},
        optional={
            "trctype": st.lists(st.sampled_from(KEYS["trctype"].words), min_size=1),
            **{key.keyword: st.lists(st.sampled_from(members(key.words))) for key in EVENT_KEYS},
        },
    ),
)
