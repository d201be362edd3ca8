"""Reads exports back: with the real tools, or by the published rules of their formats."""

import re
import subprocess
from collections import Counter
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from tests.runtimes.native.toolchain import need


def folded(path):
    """flamegraph.pl takes the last word of a line for its count, and splits the rest at semicolons."""
    lines = [re.fullmatch(r"(.+) (\d+)", line) for line in path.read_text("utf-8").split("\n")[:-1]]
    stacks = {tuple(line[1].split(";")): int(line[2]) for line in lines}
    assert len(stacks) == len(lines)
    return stacks


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _Frame(_Strict):
    name: str
    file: str = ""
    line: int = 0


class _Shared(_Strict):
    frames: list[_Frame]


class _Event(_Strict):
    type: Literal["O", "C"]
    frame: NonNegativeInt
    at: int


class _Profile(_Strict):
    type: Literal["evented"]
    name: str
    unit: Literal["none", "nanoseconds", "microseconds", "milliseconds", "seconds", "bytes"]
    startValue: int
    endValue: int
    events: list[_Event]


class _File(_Strict):
    """speedscope's schema, as far as evented profiles go."""

    address: Literal["https://www.speedscope.app/file-format-schema.json"] = Field(alias="$schema")
    name: str
    exporter: str
    shared: _Shared
    profiles: list[_Profile] = Field(min_length=1)


def speedscope(path):
    """Each profile's own weight of each stack. Events must be in order, in bounds and balanced."""
    file, found = _File.model_validate_json(path.read_bytes()), {}
    for profile in file.profiles:
        stack, now, weights = [], profile.startValue, Counter()
        for event in profile.events:
            assert now <= event.at <= profile.endValue
            weights[tuple(file.shared.frames[frame].name for frame in stack)] += event.at - now
            now = event.at
            if event.type == "O":
                stack.append(event.frame)
            else:
                assert stack.pop() == event.frame
        assert (stack, now) == ([], profile.endValue)
        found[profile.name] = dict(+weights)
    return found


def _run(*command):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert result.stderr == ""
    return result.stdout


def pprof(path, *options):
    return _run(need("go"), "tool", "pprof", "-nodefraction=0", "-nodecount=100000", *options, path)


def pprof_top(path, *options):
    """Each function's own and cumulative figure, in nanoseconds, bytes or as a count."""
    text = pprof(path, "-top", *options)
    unit = "ns" if re.search(r"Type: (elapsed|cpu|wait)$", text, re.M) else "B" if "bytes\n" in text else None
    text = pprof(path, "-top", f"-unit={unit}", *options) if unit else text
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.+)$", text, re.M)
    return {name: (int(own), int(cumulative)) for own, cumulative, name in rows}


def annotate(path, *options):
    return _run(need("callgrind_annotate"), "--threshold=100", "--show-percs=no", "--auto=no", *options, path)


def annotated(path, *options):
    """The first event's figure for `PROGRAM TOTALS` and for each `file:function`."""
    first = re.search(r"^events: (\w+)", path.read_text("utf-8"), re.M)[1]
    rows = re.findall(r"^ *([\d,]+|\.) +(\S.*?)(?: \[[^]]*\])?$", annotate(path, f"--show={first}", *options), re.M)
    return {name: int(figure.replace(",", "").replace(".", "0")) for figure, name in rows}
