"""The sentences around a table that say how a profile was sampled."""

from pex.analysis.listing.rows import Row
from pex.analysis.samples.quality import Sampling
from pex.model.collection import Collection
from pex.model.samples.profile import Profile
from pex.render.terminal.labels import label
from pex.render.units import counted, percent, size
from pex.runtimes.languages import language_of

_NOTABLE_LOSS_PERCENT = 1


def sampling_facts(collection: Collection, profile: Profile) -> list[list[str]]:
    sampling = Sampling.of(collection, profile)
    how = [f"Sampled by {sampling.method} every {sampling.interval_us / 1000:g} ms"]
    asked = _rate(sampling.rate_asked_hz)
    if sampling.rate_achieved_hz is None:
        how.append(f"rate {asked}/s asked, none measured")
    else:
        how.append(f"rate {_rate(sampling.rate_achieved_hz)} per CPU second, of {asked} asked")
    counts = [f"{counted(sampling.samples, 'sample')} on a processor", f"{sampling.wait_samples:,} waiting"]
    if sampling.misses or sampling.wait_misses:
        share = f" ({percent(sampling.miss_percent)}%)" if sampling.miss_percent else ""
        waiting = f" and {sampling.wait_misses:,} waiting" if sampling.wait_misses else ""
        counts.append(f"misses outside pgm: {sampling.misses:,}{share}{waiting}")
    counts += [] if collection.trace else [f"{collection.lost:,} lost"]
    return [how, [*counts, f"{sampling.discarded:,} discarded"]]


def lost_samples(lost: int, profile: Profile) -> list[str]:
    """A warning about lost samples, if there are enough to change a share. The heading always has their count."""
    share = 100 * lost / max(1, lost + int(profile.stacks["samples"].sum()))
    if share <= _NOTABLE_LOSS_PERCENT:
        return []
    return [f"Samples lost: {lost:,} ({percent(share)}%). Set a longer interval, or leave the sampler a processor."]


def part_heading(row: Row) -> str:
    """The heading of one procedure's source listing."""
    figures = _samples(row) if "samples" in row else _heap(row)
    if row["pid"] is not None:
        figures.append(f"{row['thread']} [{row['tid']}]" if row["tid"] else f"{row['job']} [{row['pid']}]")
    figures += [row[name] for name in ("collection", "host") if row.get(name)]
    is_body = row["procedure"] in language_of(row["kind"]).module_bodies
    name = row["procedure"] if is_body else label(row, "procedure").name
    return " · ".join([f"{name} in {row['file'] or row['program']}", *figures])


def _samples(row: Row) -> list[str]:
    figures = [counted(row["samples"], "sample")]
    if row["margin"] is not None:
        figures[0] += f", {percent(row['percent'])}% ± {percent(row['margin'])}"
    return figures + [f"{row['wait_samples']:,} waiting"] * bool(row["wait_samples"])


def _heap(row: Row) -> list[str]:
    words = {"peak_bytes": "at the peak", "unfreed_bytes": "never freed", "bytes": "allocated"}
    return [f"{size(row[name])} {meaning}" for name, meaning in words.items() if row[name]]


def _rate(hertz: float) -> str:
    return f"{hertz:,.0f}" if hertz >= 10 else f"{hertz:g}"
