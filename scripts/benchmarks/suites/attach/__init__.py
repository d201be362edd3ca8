"""Jobs that are already running: whether they survive attaching, and what a session costs while it counts nothing."""

from benchmarks.suites.attach import cycles, outside, release, speed

PARTS = {"cycles": cycles.measure, "speed": speed.measure, "release": release.measure, "outside": outside.measure}
