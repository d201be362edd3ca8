"""Looking things up in the collection of a native program."""

from collections import Counter
from functools import cached_property

from pex.api import Collection
from pex.records.reader import read_collection


class Figures:
    def __init__(self, path):
        self.path = path
        self.data = read_collection(path)
        self.warnings = "\n".join(self.data.warnings)

    @cached_property
    def flat(self):
        return Collection(self.data).flat()

    @cached_property
    def calls(self):
        """By procedure."""
        calls = Counter()
        for row in self.flat:
            calls[row["procedure"]] += row["calls"]
        return calls

    @cached_property
    def paths(self):
        """Calls by path, such as `main/f`. C++ parameters are left out."""
        calls, path = Counter(), []
        for row in Collection(self.data).tree():
            path[row["depth"] :] = [row["procedure"].partition("(")[0] or row["procedure"]]
            calls["/".join(path)] += row["calls"]
        return calls

    @property
    def programs(self):
        """Those that have hooks of their own."""
        return {hooked.program for hooked in self.data.objects}

    def __getitem__(self, procedure):
        rows = [row for row in self.flat if row["procedure"] == procedure]
        assert len(rows) == 1, f"{len(rows)} rows for {procedure} among {list(self.calls)}. {self.warnings}"
        return rows[0]

    def ending_in(self, tail):
        """The calls of each path that ends so."""
        return {path: calls for path, calls in self.paths.items() if f"/{path}".endswith(f"/{tail}")}

    def assert_paths(self, expected):
        assert {path: self.paths.get(path) for path in expected} == expected, "\n".join(map(str, self.paths.items()))

    def assert_calls(self, **expected):
        assert {name: self.calls[name] for name in expected} == expected, self.data.skipped

    def assert_whole(self):
        assert (self.warnings, self.data.complete, self.data.lost) == ("", True, 0)
