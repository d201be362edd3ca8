"""Times and dates as z/OS stores them."""

import struct
from datetime import UTC, datetime, timedelta, timezone

from pex.records.errors import Invalid

_EPOCH = datetime(1900, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_TOD_SHIFT = 12
_YEARS = range(1900, 2900)
"""What the packed date's one digit of century can hold."""

# The plain 8-byte clock wraps in 2042. The extended one puts a ninth byte in front, and 7 of finer resolution behind.
_MOMENT = struct.Struct(">9s7xq")
MOMENT_SIZE = _MOMENT.size


def pack_moment(moment: datetime) -> bytes:
    """An extended TOD clock in UTC, then the local offset from UTC in TOD units."""
    _check(moment)
    offset = moment.utcoffset() or timedelta()
    clock = (moment - _EPOCH) // _MICROSECOND << _TOD_SHIFT
    return _MOMENT.pack(clock.to_bytes(9), offset // _MICROSECOND << _TOD_SHIFT)


def unpack_moment(data: bytes) -> datetime:
    clock, offset = _MOMENT.unpack(data)
    try:
        zone = timezone((offset >> _TOD_SHIFT) * _MICROSECOND)
        moment = (_EPOCH + (int.from_bytes(clock) >> _TOD_SHIFT) * _MICROSECOND).astimezone(zone)
    except (OverflowError, ValueError):
        raise Invalid("the clock or its offset from UTC is out of range") from None
    _check(moment)
    return moment


def hundredths_since_midnight(moment: datetime) -> int:
    return (moment.hour * 3600 + moment.minute * 60 + moment.second) * 100 + moment.microsecond // 10_000


def packed_date(moment: datetime) -> int:
    """Packed decimal 0cyydddF, as a number."""
    _check(moment)
    return int(f"{moment.year - _YEARS.start}{moment.timetuple().tm_yday:03}f", 16)


def _check(moment: datetime) -> None:
    if moment.utcoffset() is None:
        raise Invalid(f"{moment} has no time zone")
    if moment.year not in _YEARS or moment < _EPOCH:
        raise Invalid(f"{moment} is not in the years {_YEARS[0]} to {_YEARS[-1]}")
