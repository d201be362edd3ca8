"""Times and dates as z/OS stores them."""

import struct
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

from pex.records.errors import Invalid

_EPOCH = datetime(1900, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_TOD_SHIFT = 12
_DAY = 24 * 3600 * 100
_YEARS = range(1900, 2900)
"""What the packed date's one digit of century can hold."""

# The plain 8-byte clock wraps in 2042. The extended one puts a ninth byte in front, and 7 of finer resolution behind.
_TIMESTAMP = struct.Struct(">9s7xq")
TIMESTAMP_SIZE = _TIMESTAMP.size


def pack_timestamp(when: datetime) -> bytes:
    """An extended TOD clock in UTC, then the local offset from UTC in TOD units."""
    _check(when)
    offset = when.utcoffset() or timedelta()
    clock = (when - _EPOCH) // _MICROSECOND << _TOD_SHIFT
    return _TIMESTAMP.pack(clock.to_bytes(9), offset // _MICROSECOND << _TOD_SHIFT)


def unpack_timestamp(data: bytes) -> datetime:
    clock, offset = _TIMESTAMP.unpack(data)
    try:
        zone = timezone((offset >> _TOD_SHIFT) * _MICROSECOND)
        when = (_EPOCH + (int.from_bytes(clock) >> _TOD_SHIFT) * _MICROSECOND).astimezone(zone)
    except (OverflowError, ValueError):
        raise Invalid("the clock or its offset from UTC is out of range") from None
    _check(when)
    return when


def hundredths_since_midnight(when: datetime) -> int:
    return (when.hour * 3600 + when.minute * 60 + when.second) * 100 + when.microsecond // 10_000


def packed_date(when: datetime) -> int:
    """Packed decimal 0cyydddF, as a number."""
    _check(when)
    return int(f"{when.year - _YEARS.start}{when.timetuple().tm_yday:03}f", 16)


def local_time(date: int, hundredths: int) -> int | None:
    """A packed date and a time of day, as hundredths of a second since 1900. None if they are not valid."""
    day = _day_number(date)
    return None if day is None or hundredths > _DAY else day * _DAY + hundredths


def as_datetime(time: int) -> datetime:
    """Records do not name their time zone, so a `local_time` is taken to be in this machine's."""
    return (_EPOCH.replace(tzinfo=None) + timedelta(milliseconds=10 * time)).astimezone()


def duration_ns(tod: int) -> int:
    """In whole microseconds, as IBM's formatters give it."""
    return (tod >> _TOD_SHIFT) * 1000


@lru_cache(maxsize=1024)
def _day_number(date: int) -> int | None:
    digits = f"{date >> 4:x}"
    year, day = divmod(int(digits), 1000) if digits.isdecimal() else (0, 0)
    if date & 0xF not in (0xC, 0xF) or not (0 < year < len(_YEARS) - 1 and 1 <= day <= 366):
        return None
    return (_EPOCH.replace(year=_YEARS.start + year) - _EPOCH).days + day - 1


def _check(when: datetime) -> None:
    if when.utcoffset() is None:
        raise Invalid(f"{when} has no time zone")
    if when.year not in _YEARS or when < _EPOCH:
        raise Invalid(f"{when} is not in the years {_YEARS[0]} to {_YEARS[-1]}")
