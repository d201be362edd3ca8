"""Names, statements and instructions of sampled addresses, against binutils."""

import os
import random
import re
import shutil
from pathlib import Path

import psutil
import pytest

from pex.model.samples.code import Image, Location
from pex.model.symbol import KERNEL
from pex.records.invariants import check
from pex.symbols.dwarf import lines
from pex.symbols.elf.debug_file import find_debug_file
from pex.symbols.elf.file import Elf
from pex.symbols.patching.hooks import choose_hooks
from pex.symbols.source.indexing import ImageFile, name_locations
from tests.symbols.source.sampled import (
    addr2line,
    addresses_in,
    build_ledger,
    chains,
    collection_of,
    extent,
    instructions,
    procedures,
    run,
    sampled,
    statements,
    stripped,
)


@pytest.mark.parametrize("build", ["gcc -O0", "gcc -O2 -gdwarf-4 -no-pie", "gcc -O2 -gz -static", "clang -O2"])
def test_statements_and_inlining_agree_with_addr2line(tmp_path, build):
    program = build_ledger(tmp_path, build)
    addresses = addresses_in(program, "post", "main")
    collection = sampled(program, addresses)
    assert statements(collection) == addr2line(program, addresses)
    assert procedures(collection, is_inlined=False) == {"post", "main"}
    assert procedures(collection, is_inlined=True, is_system=False) == {"mix"}
    assert procedures(collection, is_system=True) == ({"atol"} if "-O2" in build else set())
    assert collection.profile.stacks["samples"].sum() == len(addresses)
    assert not collection.profile.images[0].why_no_source


def test_names_are_those_that_hooks_get(ledger):
    hooks = choose_hooks(Elf(ledger), None, "ledger").names_by_address()
    collection = sampled(ledger, hooks)
    symbols = {address: collection.symbols[chain[0].symbol] for address, chain in chains(collection).items()}
    assert len(hooks) >= 3
    for address, name in hooks.items():
        symbol = symbols[address]
        assert (symbol.procedure, symbol.module, symbol.file, symbol.line) == (
            name.procedure,
            name.module,
            name.file,
            name.line,
        )


@pytest.mark.parametrize("min_cpu_percent", [5, 101])
def test_a_cold_part_is_its_function(ledger, min_cpu_percent):
    hot, cold = addresses_in(ledger, "post"), addresses_in(ledger, "post.cold")
    whole, part = (sampled(ledger, some, min_cpu_percent=min_cpu_percent) for some in (hot[:1], cold[:1]))
    assert whole.symbols == part.symbols
    assert extent(part, "post").address_from == hot[0]


def test_instructions_agree_with_objdump(ledger):
    expected = instructions(ledger, "--disassemble=main")
    found = {address: chain[-1] for address, chain in chains(sampled(ledger, expected)).items()}
    assert {address: location.size for address, location in found.items()} == {
        at: size for at, (size, _) in expected.items()
    }
    calls = {address: text.split() for address, (_, text) in expected.items() if text.startswith("call")}
    assert {target for _, _, target in calls.values()} >= {"<post>", "<printf@plt>"}
    assert all(found[at].instruction == f"call 0x{number} {target}" for at, (_, number, target) in calls.items())


def test_only_leaves_are_disassembled(ledger):
    call, inner = addresses_in(ledger, "main")[:2]
    locations = [Location(-1, image=0, address=call), Location(-1, image=0, address=inner), Location(0)]
    collection = collection_of(locations, [([0, 1, 2], 1, 0)], symbols=[KERNEL], images=[Image("ledger", "", False)])
    name_locations(collection, {0: ImageFile(ledger, None)}, min_cpu_percent=5)
    assert [bool(location.instruction) for location in chains(collection)[None]] == [False, True, False]


@pytest.mark.parametrize("options", [(), ("-fcf-protection", "-Wl,-z,ibtplt"), ("-fuse-ld=lld",)])
def test_stubs_are_named_for_their_imports(tmp_path, options):
    program = build_ledger(tmp_path, " ".join(["gcc -O2", *options]))
    stubs = re.findall(r"^([0-9a-f]+) <(\w+@plt)>:", run("objdump", "-d", program), re.MULTILINE)
    collection = sampled(program, [int(address, 16) for address, _ in stubs])
    found = {
        address: collection.symbols[location.symbol].procedure for address, [location] in chains(collection).items()
    }
    assert found == {int(address, 16): name for address, name in stubs}
    assert "printf@plt" in procedures(collection, is_system=True)


def test_extents_agree_with_nm_and_include_modules_with_no_sample(ledger):
    symbols = re.findall(r"^(\w+) (\w+) T (\w+)", run("nm", "-S", ledger), re.MULTILINE)
    ranges = {name: (int(start, 16), int(start, 16) + int(size, 16) - 1) for start, size, name in symbols}
    collection = sampled(ledger, [ranges["post"][0]])
    modules = {
        one.module: (one.address_from, one.address_to) for one in collection.profile.extents if one.symbol is None
    }
    own = [ranges[name] for name in ("main", "post", "never_called")]
    assert modules["audit.c"] == ranges["audit"]
    assert modules["ledger.c"] == (min(own)[0], max(own)[1])
    assert (extent(collection, "post").address_from, extent(collection, "post").address_to) == ranges["post"]


def test_a_stripped_program_has_offsets_until_its_debug_link_is_followed(ledger, tmp_path):
    addresses, program = addresses_in(ledger, "post"), stripped(ledger, tmp_path)
    bare, full = sampled(program, addresses), sampled(ledger, addresses)
    assert procedures(bare) == {f"ledger+{addresses[0]:#x}"}
    [image], [twin] = bare.profile.images, full.profile.images
    assert "-g" in image.why_no_source and "pex index" in image.why_no_source
    assert image.build_id in run("readelf", "-n", program)
    assert (image.build_id, image.code_hash) == (twin.build_id, twin.code_hash)

    run("objcopy", "--only-keep-debug", ledger, tmp_path / "ledger.debug")
    run("objcopy", f"--add-gnu-debuglink={tmp_path / 'ledger.debug'}", program)
    assert statements(sampled(program, addresses)) == statements(full)
    shutil.copy(build_ledger(tmp_path / "other", "gcc -O1"), tmp_path / "ledger.debug")
    assert procedures(sampled(program, addresses)) == procedures(bare)


def test_a_file_that_is_gone_gives_offsets():
    collection = collection_of(
        [Location(-1, image=0, address=0x1234)], [([0], 1, 0)], images=[Image("gone", "", False)]
    )
    name_locations(collection, {}, min_cpu_percent=5)
    assert procedures(collection) == {"gone+0x1234"}
    assert "replaced or deleted" in collection.profile.images[0].why_no_source


def test_damage_never_raises(ledger, tmp_path):
    sound, chance, addresses, outcomes = ledger.read_bytes(), random.Random(1), addresses_in(ledger, "post"), set()
    for number in range(120):
        damaged = bytearray(sound[: chance.randrange(len(sound))] if number % 20 == 0 else sound)
        for _ in range(8 if damaged else 0):
            damaged[-chance.randrange(min(chance.choice([2500, 9000, len(sound)]), len(damaged)))] = chance.randrange(
                256
            )
        (tmp_path / "ledger").write_bytes(damaged)
        collection = sampled(tmp_path / "ledger", addresses)
        assert collection.profile.stacks["samples"].sum() == len(addresses)
        check(collection)
        outcomes.add("damaged" in collection.profile.images[0].why_no_source)
    assert outcomes == {True, False}


def test_the_minimum_share_goes_by_the_stack_for_an_application_and_by_own_time_for_a_library(ledger):
    address = addresses_in(ledger, "post")[0]
    images = [Image(name, "", name.startswith("lib")) for name in ("caller", "libcalling", "libhot", "waiter", "rare")]
    locations = [Location(-1, image=image, address=address) for image in range(len(images))]
    collection = collection_of(locations, [([0, 1, 2], 96, 0), ([3, 1], 0, 100), ([4], 4, 0)], images=images)
    name_locations(collection, dict.fromkeys(range(len(images)), ImageFile(ledger, None)), min_cpu_percent=5)
    profile = collection.profile
    assert {profile.images[location.image].program for location in profile.locations if location.line} == {
        "caller",
        "libhot",
        "waiter",
    }
    assert procedures(collection) == {"post"}
    assert [image.program for image in profile.images if "--min-cpu" in image.why_no_source] == ["libcalling", "rare"]


@pytest.mark.parametrize("build", ["gcc -O2", "gcc -O2 -flto", "gcc -O2 -gdwarf-4", "clang -O2 -gdwarf-aranges"])
def test_decoding_only_the_sampled_units_changes_nothing(tmp_path, monkeypatch, build):
    program = build_ledger(tmp_path, build)
    whole = [sampled(program, addresses_in(program, name)) for name in ("post", "main", "audit")]
    monkeypatch.setattr(lines, "_QUICK_BYTES", 0)
    for expected in whole:
        found = sampled(program, list(chains(expected)))
        assert (statements(found), procedures(found)) == (statements(expected), procedures(expected))


def test_the_c_library_is_named_as_nm_names_it():
    [libc] = {Path(area.path) for area in psutil.Process().memory_maps() if "/libc.so" in area.path}
    exported = re.findall(r"^(\w+) T (malloc|qsort_r|getenv)@", run("nm", "-D", libc), re.MULTILINE)
    collection = sampled(libc, [int(address, 16) for address, _ in exported], is_system=True)
    assert procedures(collection, is_inlined=False, is_system=True) == {name for _, name in exported} != set()
    has_debug_data = bool(find_debug_file(Elf(libc), libc.parent))
    assert all(bool(chain[0].line) == has_debug_data for chain in chains(collection).values())
    assert bool(collection.profile.images[0].why_no_source) != has_debug_data


def test_the_vdso_is_named(tmp_path):
    with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:
        start, end = (int(edge, 16) for line in maps if "[vdso]" in line for edge in line.split()[0].split("-"))
        (tmp_path / "[vdso]").write_bytes(os.pread(memory.fileno(), end - start, start))
    [address] = re.findall(r"^(\w+) . __vdso_time@", run("nm", "-D", tmp_path / "[vdso]"), re.MULTILINE)
    assert procedures(sampled(tmp_path / "[vdso]", [int(address, 16)], is_system=True)) == {"time"}
