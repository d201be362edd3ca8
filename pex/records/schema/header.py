"""What all SMF records share: the standard header, and triplets."""

from pex.records.schema.kinds import Ebcdic, Number
from pex.records.schema.layout import Field, Layout
from pex.records.smf.framing import SUBTYPES_USED

LONGEST_RECORD = 32_756

STANDARD_HEADER = (
    Field("length", Number(2), "The record's length, these bytes included. With the next field, the RDW."),
    Field("segment", Number(2), "0: the record is whole, not spanned."),
    Field("flags", Number(1), f"x'{SUBTYPES_USED:02X}': subtypes are used."),
    Field("type", Number(1), "The SMF record type."),
    Field("time", Number(4), "Hundredths of a second since local midnight."),
    Field("date", Number(4, "packed decimal"), "`0cyydddF`: day `ddd` of the year 1900 + `cyy`."),
    Field("system", Ebcdic(4), "The system id."),
    Field("subsystem", Ebcdic(4), "The subsystem id."),
    Field("subtype", Number(2), "Says which sections follow."),
)

TRIPLET = Layout(
    "triplet",
    Field("offset", Number(4), "Where the section begins, counted from the first byte of the RDW."),
    Field("length", Number(2), "The length of one entry."),
    Field("count", Number(2), "The number of entries. If it is 0, the other two mean nothing."),
)
