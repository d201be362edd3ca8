"""A job's life, from its own journal and from looks at it."""

import pytest

from pex.collector.lives import Life, _add_sightings
from pex.collector.sighting import Meter, Sighting


@pytest.mark.parametrize(("told", "ended"), [({"ended_tick": 300, "own_totals": {"cpu": 1}}, 300), ({}, 200)])
def test_a_look_that_began_before_the_job_does_not_end_it_early(told, ended):
    life = Life(pid=7, born=1, began_tick=200, **told)
    _add_sightings([life], [Sighting(7, 1, 1, Meter("sh", 100, 100), own_pid=7, ended_tick=100)])
    assert life.ended_tick == ended
