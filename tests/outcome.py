"""A collection, as `pex report --format json` shows it."""

from functools import cached_property

from tests.books import other_warnings

COUNTS = ("sync_io", "async_io", "read_bytes", "write_bytes", "disk_bytes", "faults")
METRICS = ("elapsed_us", "cpu_us", "wait_us", *COUNTS)


class Outcome:
    def __init__(self, pex, collection, process=None):
        self.pex, self.collection, self.process = pex, collection, process

    def rows(self, *options):
        return self.pex.report(self.collection, *options)["rows"]

    @cached_property
    def _flat_report(self):
        return self.pex.report(self.collection, "--flat")

    @property
    def header(self):
        return self._flat_report["collection"]

    @property
    def warnings(self):
        return other_warnings(self._flat_report["warnings"])

    @property
    def flat(self):
        return self._flat_report["rows"]

    @cached_property
    def jobs(self):
        return self.rows("--type", "task")

    @cached_property
    def tree(self):
        """The rows by their paths, such as `<module>/main/f`."""
        rows, path = {}, []
        for row in self.rows("--tree"):
            path[row["depth"] :] = [row["procedure"]]
            rows.setdefault("/".join(path), row)
        return rows

    def named(self, procedure):
        return [row for row in self.flat if row.get("procedure") == procedure]

    def __getitem__(self, procedure):
        rows = self.named(procedure)
        assert len(rows) == 1, f"{len(rows)} rows for {procedure}. {self.warnings}"
        return rows[0]

    def calls(self, procedure):
        return sum(row["calls"] for row in self.named(procedure))

    def job(self, name):
        rows = [row for row in self.jobs if row["job"] == name]
        assert len(rows) == 1, f"{name} among {[row['job'] for row in self.jobs]}"
        return rows[0]

    def assert_whole(self):
        assert (self.warnings, self.header["complete"]) == ("", True)
