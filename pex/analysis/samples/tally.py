"""Adds up samples by any key, crediting recursion once, and turns the sums into columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from pex.analysis.listing.rows import Field, Fields
from pex.analysis.samples.quality import margin
from pex.analysis.samples.scope import Scope
from pex.model.columns import NONE, Column, Mask, group_ids, sum_by
from pex.model.metrics import Unit


@dataclass
class Tally:
    """One entry for each distinct key."""

    key: Column
    samples: Column
    wait_samples: Column
    cum_samples: Column
    cum_wait_samples: Column
    """The cumulative sums are the row's own where there are no whole stacks."""
    charged_samples: Column
    charged_wait_samples: Column
    through: Column
    """The symbol through which most was charged back, or NONE."""

    @classmethod
    def of(cls, scope: Scope, key: Column, *, cumulative: bool = True, also: Sequence[int] = ()) -> "Tally":
        """`key` has an entry for each row of the stacks: NONE leaves it out. Keys in `also` are there in any case."""
        stacks, extra = scope.stacks, np.array([NONE, *also], np.int64)
        keys, group = np.unique(np.append(extra, key), return_inverse=True)
        group = group[len(extra) :]

        def sums(groups: Column, values: Column) -> Column:
            return sum_by(groups, values, len(keys))[1:]

        counts = (stacks.samples, stacks.wait_samples)
        cpu, wait = (sums(group, column) for column in counts)
        cum_cpu, cum_wait = cpu.copy(), wait.copy()
        if cumulative and scope.profile.whole_stacks:
            credited = np.where(scope.walk.outermost(group), group, 0)
            cum_cpu, cum_wait = (sums(credited, scope.walk.subtree_sums(column)) for column in counts)
        moved = np.flatnonzero((scope.through != NONE) & (stacks.samples + stacks.wait_samples > 0))
        charged_cpu, charged_wait = (sums(group[moved], column[moved]) for column in counts)
        through = _commonest(group[moved], scope.through[moved], (counts[0] + counts[1])[moved], len(keys))[1:]
        return cls(keys[1:], cpu, wait, cum_cpu, cum_wait, charged_cpu, charged_wait, through)

    @classmethod
    def joined(cls, parts: Sequence["Tally"]) -> "Tally":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def take(self, rows: Column) -> "Tally":
        return Tally(*(getattr(self, each.name)[rows] for each in fields(self)))

    def ranked(self, kept: Mask) -> Column:
        """The kept entries, in the order that is to settle ties in any sort."""
        order = np.lexsort((-self.cum_wait_samples, -self.cum_samples, -self.wait_samples, -self.samples))
        return order[kept[order]]

    def columns(self, scope: Scope, *, by_cumulative: bool = False, has_cumulative: Mask | None = None) -> Fields:
        """`by_cumulative` makes the percentages those of the cumulative figures."""
        stacks, length, readings = scope.stacks, len(self.key), scope.profile.readings
        cpu_total, wait_total = int(stacks.samples.sum()), int(stacks.wait_samples.sum())
        cpu, wait = (self.cum_samples, self.cum_wait_samples) if by_cumulative else (self.samples, self.wait_samples)

        def cumulative(values: Column, total: int) -> Field:
            if not scope.profile.whole_stacks:
                return Field.absent(length, Unit.COUNT)
            return Field(values, Unit.COUNT, has_cumulative, total=total)

        result = {
            "samples": Field(self.samples, Unit.COUNT, total=cpu_total),
            "cum_samples": cumulative(self.cum_samples, cpu_total),
            "wait_samples": Field(self.wait_samples, Unit.COUNT, total=wait_total),
            "cum_wait_samples": cumulative(self.cum_wait_samples, wait_total),
            "percent": _percent(cpu, cpu_total),
            "margin": Field(margin(cpu / max(cpu_total, 1), readings), known=np.full(length, cpu_total * readings > 0)),
            "wait_percent": _percent(wait, wait_total),
        }
        if scope.query.charge_back:
            names = [symbol.procedure for symbol in scope.collection.symbols]
            result |= {
                "charged_samples": Field(self.charged_samples, Unit.COUNT, total=cpu_total),
                "charged_wait_samples": Field(self.charged_wait_samples, Unit.COUNT, total=wait_total),
                "charged_through": Field(self.through, lookup=[*names, None]),
            }
        return result


def _percent(values: Column, total: int) -> Field:
    return Field(np.round(values * (100 / max(total, 1)), 4), known=np.full(len(values), total > 0))


def _commonest(group: Column, values: Column, weights: Column, count: int) -> Column:
    """For each group, the value with most weight, or NONE."""
    pair, first = group_ids(group, values)
    heaviest_first = first[np.argsort(-sum_by(pair, weights, len(first)), kind="stable")]
    groups, position = np.unique(group[heaviest_first], return_index=True)
    result = np.full(count, NONE)
    result[groups] = values[heaviest_first[position]]
    return result
