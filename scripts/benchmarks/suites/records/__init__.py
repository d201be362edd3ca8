"""SMF dumps: `pex records` beside adapya-base, and the cost of `pex import`."""

from benchmarks.suites.records import walking

PARTS = {"walking": walking.measure, "importing": walking.measure_import}
