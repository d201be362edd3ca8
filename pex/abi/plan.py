"""A plan as the agent reads it. `abi/plan.h` explains it, and a test holds the two together."""

import struct
from ctypes import Array, Structure, c_int8, c_int32, c_uint8, c_uint16, c_uint32
from enum import IntEnum
from typing import Any

PLAN_VERSION = 3
EXIT_SHIFT = 4
THUNK_SIZE = 12
SITE_CODE_SIZE, SITE_ORIGINAL_SIZE, SITE_REFERENCES = 44, 24, 4


class HookKind(IntEnum):
    HOOK_FUNCTION = 0
    HOOK_PART = 1
    HOOK_IMPORT = 2
    HOOK_RETURNS_TWICE = 3
    HOOK_VFORK = 4
    HOOK_SEES_CALLER = 5
    HOOK_BACKTRACE = 6
    HOOK_UNWIND_BACKTRACE = 7
    HOOK_SWAP_CONTEXT = 8
    HOOK_RETURN_SITE = 9
    HOOK_EXIT = 10
    HOOK_EXEC = 11


class Exit(IntEnum):
    EXIT_BY_STUB = 0
    EXIT_RETURNS = 1
    EXIT_MAY_JUMP = 2
    EXIT_UNWINDS = 3
    EXIT_AT_ONCE = 4


class Refusal(IntEnum):
    REFUSE_OBJECT = 1
    REFUSE_JOB = 2


class PlanHeader(Structure):
    _fields_ = (
        ("version", c_uint32),
        ("refusal", c_uint32),
        ("function_count", c_uint32),
        ("hook_count", c_uint32),
        ("site_count", c_uint32),
        ("fixup_count", c_uint32),
        ("code_size", c_uint32),
        ("text_size", c_uint32),
        ("has_stack_reader", c_uint32),
    )


class PlanHook(Structure):
    _fields_ = (
        ("address", c_uint32),
        ("thunk", c_uint32),
        ("kind", c_uint16),
        ("moves_call", c_uint16),
        ("symbol", c_uint32),
        ("procedure", c_uint32),
        ("module", c_uint32),
        ("file", c_uint32),
        ("line", c_int32),
    )


class PlanSite(Structure):
    _fields_ = (
        ("address", c_uint32),
        ("hook", c_uint32),
        ("opcode_size", c_uint8),
        ("opcode", c_uint8 * 3),
        ("original", c_uint8 * 7),
        ("lead", c_int8),
    )


class SiteReference(Structure):
    _fields_ = (("offset", c_uint16), ("base", c_uint16), ("target", c_uint32))


class CallSite(Structure):
    _fields_ = (
        ("address", c_uint32),
        ("resume", c_uint32),
        ("opcode", c_uint8),
        ("displaced", c_uint8),
        ("code_size", c_uint8),
        ("reference_count", c_uint8),
        ("original", c_uint8 * SITE_ORIGINAL_SIZE),
        ("code", c_uint8 * SITE_CODE_SIZE),
        ("references", SiteReference * SITE_REFERENCES),
    )


def packer(structure: type[Structure]) -> struct.Struct:
    """Makes its bytes several times sooner than it does itself. An array is given as bytes."""
    kinds: list[Any] = [field[1] for field in structure._fields_]
    return struct.Struct("".join(f"{kind._length_}s" if issubclass(kind, Array) else kind._type_ for kind in kinds))
