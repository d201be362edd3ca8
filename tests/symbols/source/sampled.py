"""Profiles that are built by hand from the addresses of real programs, and what binutils says of those."""

import dataclasses
import os
import re
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from pex.model.columns import NONE
from pex.model.samples.code import Image, Location
from pex.model.samples.profile import Profile
from pex.model.stacks import StackTable
from pex.runtimes.table import BY_SYMBOL_KIND
from pex.symbols.source.indexing import ImageFile, embed_source, name_locations, reindex
from tests.analysis.build import sampled_stacks
from tests.records.examples import small
from tests.runtimes.native.toolchain import compile_to, need

PROGRAMS = Path(__file__).with_name("programs")


def run(tool, *arguments, **options):
    return subprocess.run(
        [need(tool), *map(str, arguments)], check=True, capture_output=True, text=True, **options
    ).stdout


def copied(folder, *names):
    """The copies are older than anything that is built from them."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        os.utime(shutil.copy(PROGRAMS / name, folder), (10**9, 10**9))
    return folder / names[0]


def build_ledger(folder, build="gcc -O2", *options):
    return compile_to(folder / "ledger", copied(folder, "ledger.c", "audit.c"), build, "audit.c", *options)


def stripped(program, folder):
    folder.mkdir(exist_ok=True)
    run("strip", "-o", folder / program.name, program)
    return folder / program.name


def edit(path, old="total", new="sum"):
    """Dates the change well after any build."""
    path.write_text("/* edited */\n" + path.read_text().replace(old, new))
    os.utime(path, (2**32, 2**32))


def line_of(name, text):
    return next(number for number, line in enumerate((PROGRAMS / name).read_text().split("\n"), 1) if text in line)


def instructions(program, *options):
    """By address, each one's size and text."""
    listing = run("objdump", "-d", "--insn-width=16", *options, program)
    found = re.findall(r"^ +([0-9a-f]+):\t([0-9a-f ]+)\t(.*)", listing, re.MULTILINE)
    return {int(address, 16): (len(code.split()), text) for address, code, text in found}


def addresses_in(program, *functions):
    return [address for name in functions for address in instructions(program, f"--disassemble={name}")]


def addr2line(program, addresses, tool="addr2line"):
    """By address, the file and line in each function, outermost first."""
    answers = run(tool, "-a", "-i", "-e", program, input="".join(f"{address:#x}\n" for address in addresses))
    chains = {}
    for answer in answers.splitlines():
        if answer.startswith("0x"):
            chain = chains[int(answer, 16)] = []
        else:
            file, line = answer.partition(" (disc")[0].rsplit(":", 1)
            chain.insert(0, (os.path.basename(file), int(line)) if line not in "?0" else None)
    return chains


def collection_of(locations, stacks, *, symbols=(), images=(), sources=()):
    """Each stack is the numbers of its locations, outermost first, then its samples and its wait samples."""
    rows = []
    for path, samples, waits in stacks:
        for depth, location in enumerate(path, 1):
            is_last = depth == len(path)
            rows.append((location, 0, len(rows) - 1 if depth > 1 else NONE, samples * is_last, waits * is_last))
    profile = Profile(
        10**6, True, "hand", len(stacks), images=list(images), sources=list(sources), locations=list(locations)
    )
    profile.stacks = sampled_stacks(*np.array(rows, np.int64).reshape(-1, 5).T).merged()[0]
    return dataclasses.replace(
        small(),
        type="*PROFILE",
        started=datetime.now(UTC),
        symbols=list(symbols),
        tree=StackTable(),
        procedures=StackTable(),
        objects=[],
        skipped=[],
        warnings=[],
        profile=profile,
    )


def sampled(program, addresses, *, is_system=False, min_cpu_percent=5, keep_text=True):
    """An indexed collection with one sample at each address. A tuple of addresses is a stack."""
    stacks = [stack if isinstance(stack, tuple) else (stack,) for stack in addresses]
    numbers = {address: at for at, address in enumerate({address for stack in stacks for address in stack})}
    collection = collection_of(
        [Location(-1, image=0, address=address) for address in numbers],
        [([numbers[address] for address in stack], 1, 0) for stack in stacks],
        images=[Image(program.name, str(program), is_system)],
    )
    name_locations(collection, {0: ImageFile(program, program.parent)}, min_cpu_percent=min_cpu_percent)
    embed(collection, min_cpu_percent=min_cpu_percent, keep_text=keep_text)
    return collection


def embed(collection, **options):
    embed_source(
        collection,
        collection.profile,
        BY_SYMBOL_KIND,
        **{"min_cpu_percent": 5, "edited_after": {}, "may_read": lambda path: True, **options},
    )


def again(collection, **options):
    reindex(
        collection,
        BY_SYMBOL_KIND,
        **{"maps": [], "source_paths": [], "min_cpu_percent": None, "ignore_mismatch": False, **options},
    )
    return collection


def chains(collection):
    """By the address of each sample, the locations on its stack, outermost first."""
    profile, found = collection.profile, {}
    for row in np.flatnonzero(profile.stacks["samples"]):
        chain = []
        while row != NONE:
            chain.insert(0, profile.locations[profile.stacks.location[row]])
            row = profile.stacks.parent[row]
        found[chain[-1].address] = chain
    return found


def statement(collection, location):
    return location.line and (os.path.basename(collection.profile.sources[location.source].path), location.line)


def statements(collection):
    return {
        address: [statement(collection, location) for location in chain]
        for address, chain in chains(collection).items()
    }


def procedures(collection, **conditions):
    locations = collection.profile.locations
    chosen = (
        location for location in locations if all(getattr(location, key) == value for key, value in conditions.items())
    )
    return {collection.symbols[location.symbol].procedure for location in chosen}


def source(collection, name):
    [found] = [file for file in collection.profile.sources if os.path.basename(file.path) == name]
    return found


def extent(collection, procedure):
    named = [one for one in collection.profile.extents if one.symbol is not None]
    [found] = [one for one in named if collection.symbols[one.symbol].procedure == procedure]
    return found
