"""How a table names a row of a profile, which may be a part of a procedure or a range, and shows its text."""

from dataclasses import replace

from pex.analysis.listing.rows import Row
from pex.render.terminal.labels import Label, label
from pex.render.text import printable
from pex.runtimes.languages import language_of

TEXTS = ("source", "instruction")
_TAB = 4


def listed_line(row: Row, procedure: Row) -> str:
    """A line in a procedure's listing. One of another file, such as a copybook, has that file's name."""
    name, home = ((each["file"] or "").rpartition("/")[2] for each in (row, procedure))
    return str(row["line"]) if name in ("", home) else f"{printable(name)}:{row['line']}"


def sample_label(row: Row, subject: str, *, hot: bool, bare: bool, nested: bool) -> Label:
    """`nested` says that the rows above this one name the code that it lies in."""
    if subject == "caller":
        return label(row, subject, bare=bare)
    if subject in TEXTS:
        return Label(printable((row[subject] or row["source"] or "").rstrip().expandtabs(_TAB)), is_text=True)
    if row.get("fold"):
        return Label("") if "svc" in row and subject != "svc" else label(row, subject)
    if subject == "svc":
        return Label(printable(row["svc"]))
    named, level = label(row, subject, hot=hot, bare=bare), row["level"]
    inlined = " (inlined)" if row["inlined"] and not (nested and level != "procedure") else ""
    if level == "range":
        is_beside_addresses = subject == "range" and "svc" not in row
        span = "" if is_beside_addresses else f":{row['address_from']:#x}-{row['address_to']:#x}"
        return replace(named, name=printable(row["program"]) + span, locations=())
    if level == "module" and row["module"]:
        is_evident = (
            nested or bare or row["module"].partition(".")[0] == row["program"] or row["module"] == row["program"]
        )
        return replace(named, locations=() if is_evident else (printable(row["program"] or ""),))
    if level == "paragraph":
        return replace(
            named, name=printable(row["paragraph"]), locations=() if nested or bare else named.locations, whole=""
        )
    if level in ("statement", "instruction"):
        where = "" if row["line"] is None else f"{printable(row['file'] or '').rpartition('/')[2]}:{row['line']}"
        if nested:
            return Label(where if level == "statement" else f"{row['address_from']:#x}", marks=named.marks)
        if where:
            name = row["procedure"] if row["procedure"] in language_of(row["kind"]).module_bodies else named.name
            return replace(named, name=name, marks=f"  {where}{named.marks}", locations=())
    return replace(named, marks=inlined + named.marks)
