"""Symbolizing the sampled addresses of one executable or library."""

import os.path
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pex.arch.current import decoding
from pex.arch.function_table import FunctionTable
from pex.arch.machine_code import Function
from pex.model.samples.code import Image
from pex.symbols.demangle import demangled, is_cold_part, original
from pex.symbols.dwarf.lines import LineTable, has_dwarf, source_files
from pex.symbols.dwarf.scope import Scope
from pex.symbols.elf.file import Elf
from pex.symbols.names import Name, name_functions
from pex.symbols.source.address_map import AddressMap
from pex.symbols.source.cobol_lines import Statements, is_generated
from pex.symbols.source.symbolized import Frame, Symbolized
from pex.symbols.source.system_code import is_system_code

_SIGNATURE = re.compile(r"(?:[\w:]|\(anonymous namespace\))*?(\w+)\([^()]*\)(?: const)?")
_INSTALLED = re.compile(r"(/usr)?/(s?bin|lib|lib64|libexec)/")


@dataclass(frozen=True)
class Build:
    elf: Elf
    debug: Elf | None
    built_ns: int | None
    read: Callable[[str], list[str]]
    """Gives the lines of a source file of this build, or none."""


def symbolize(image: Image, build: Build, addresses: set[int], leaves: set[int], *, is_indexed: bool) -> Symbolized:
    """`leaves` are those of the addresses at which an instruction begins. Only an indexed image gets statements."""
    elf = build.elf
    instructions = {address: found for address in leaves if (found := decoding.disassemble(elf.bytes_at, address))}
    targets = {instruction.target for instruction, _ in instructions.values()} - {0}
    # A system library's modules are its compilation units, if it has those. Otherwise they come from all its functions.
    symbols = build.debug or elf
    is_whole = is_indexed and (not image.is_system or (symbols.has_section(".symtab") and not has_dwarf(symbols)))
    address_map = AddressMap(elf, build.debug, image.program, None if is_whole else addresses | targets)
    result = _Symbolizer(image, build, address_map, addresses, is_indexed).symbolize(is_whole)
    for address, (each, text) in instructions.items():
        name = address_map.target(each.target, origin=address) if each.target else demangled(elf.slot_symbol(each.slot))
        result.instructions[address] = each.size, f"{text} <{name}>" if name else text
    return result


def _plain(procedure: str) -> str:
    """The bare name, which is all that GCC records of an inlined function that is local to its file."""
    found = _SIGNATURE.fullmatch(procedure) if "(" in procedure else None
    return found[1] if found else procedure


class _Symbolizer:
    def __init__(
        self, image: Image, build: Build, address_map: AddressMap, addresses: set[int], is_indexed: bool
    ) -> None:
        self._image, self._build, self._map, self._is_indexed = image, build, address_map, is_indexed
        self._functions = {address: address_map.function_at(address) for address in addresses}
        held = {function for function in self._functions.values() if function}
        for function in held:
            if not function.symbol:
                address_map.name_fragment(function)
        self._sampled = address_map.relatives(held)
        self._around = addresses | {function.address for function in self._sampled}
        symbols, go = build.debug or build.elf, address_map.go
        needs_dwarf = is_indexed and has_dwarf(symbols) and not (go and all(map(go.holds, addresses)))
        self._lines = LineTable(symbols, self._around) if needs_dwarf else None
        self._statements = cache(partial(Statements, build.elf, lines=self, read=cache(build.read)))
        self._scopes: dict[int, list[Scope]] = {}
        self._is_static = build.elf.is_static
        self._result = Symbolized(built_ns=build.built_ns)

    def scopes(self, address: int) -> list[Scope]:
        if address not in self._scopes:
            table = self._map.go if self._is_indexed and self._map.is_go(address) else self._lines
            self._scopes[address] = table.scopes(address) if table else []
        return self._scopes[address]

    def symbolize(self, is_whole: bool) -> Symbolized:
        address_map, result = self._map, self._result
        sampled = set(self._sampled)
        named = [one for one in address_map.functions if one in sampled or (is_whole and self.scopes(one.address))]
        table, given = FunctionTable.of(named), address_map.given_names(named)
        names = dict(
            zip(named, name_functions(table, np.arange(len(named)), given, self, self._image.program), strict=True)
        )
        if self._image.is_system and not self._is_indexed:  # Only local symbols name a file.
            names = {function: name._replace(module=self._image.program) for function, name in names.items()}
        self._generated = {
            function
            for function, name in names.items()
            if address_map.programs and function not in address_map.programs and self._is_generated_for_cobol(name.file)
        }
        names |= {function: Name(names[function].procedure, self._image.program) for function in self._generated}
        # A function that is inlined into one caller and called by another is one procedure.
        self._out_of_line = {(_plain(name.procedure), name.file): name for name in names.values()}
        self._out_of_line |= {(name.procedure, name.file): name for name in names.values()}
        for address, function in self._functions.items():
            result.frames[address] = (
                self._frames(address, function, names[function]) if function else self._outside_functions(address)
            )
        hit = set(self._functions.values())
        for function in sorted(self._sampled, key=lambda one: (not is_cold_part(one.symbol), one in hit, one.size)):
            result.procedures[names[function]] = function.address, function.end - 1
        if self._is_indexed:
            result.modules = address_map.modules(names, self._lines, is_whole=is_whole)
            result.md5s = source_files(self._lines.dwarf, self._around) if self._lines else {}
            result.why_no_source = self._why_no_source()
        return result

    def _outside_functions(self, address: int) -> list[Frame]:
        name, stub = self._map.name_outside(address)
        if self._image.is_system and not self._is_indexed:
            name = name._replace(module=self._image.program)
        if stub:
            self._result.procedures[name] = stub.address, stub.end - 1
        return [Frame(name, is_system=bool(stub) or is_system_code(name.procedure, ""))]

    def _frames(self, address: int, function: Function, name: Name) -> list[Frame]:
        if function in self._map.programs:
            return [self._in_cobol(address, function, name)]
        scopes = self.scopes(address) or [Scope("", "", 0)]
        if function in self._generated:
            return [Frame(name, is_system=function.symbol != "main")]
        # What a static program has without debug data, beside code that has it, came from the system's libraries.
        is_linked_in = self._is_static and bool(self._lines) and not scopes[0].file and not self._map.go
        is_system = is_linked_in or self._is_system(function.symbol, name.file, address)
        frames = [Frame(name, scopes[0].file, scopes[0].line, is_system=is_system)]
        for symbol, file, line in scopes[1:]:
            procedure = symbol if self._map.is_go(address) else demangled(original(symbol))
            inlined = Name(procedure, os.path.basename(file) or name.module, file)
            inlined = self._out_of_line.get((procedure, file), inlined)
            if inlined == frames[-1].name:  # A part that was split off is described as inlined into its function.
                frames[-1] = replace(frames[-1], file=file, line=line)
            elif procedure:
                frames.append(Frame(inlined, file, line, is_system=self._is_system(symbol, file, address)))
        return frames

    def _is_system(self, symbol: str, file: str, address: int) -> bool:
        go = self._map.go
        return go.is_system(symbol, file) if go and go.holds(address) else is_system_code(symbol, file)

    def _is_generated_for_cobol(self, file: str) -> bool:
        """A program may also hold C that somebody wrote."""
        stems = (scope.file for function in self._map.entries for scope in self.scopes(function.address)[:1])
        return is_generated(file) and any(stem and file.startswith(stem) for stem in stems)

    def _in_cobol(self, address: int, function: Function, name: Name) -> Frame:
        statements = self._statements(function) if self._lines else None
        if statements and statements.in_cobol:
            self._result.statements[name] = statements.in_cobol
        statement = statements.at(address) if statements else None
        if not statement and function in self._map.entries:
            self._result.wrappers.add(address)
        return Frame(name, *statement) if statement else Frame(name)

    def _why_no_source(self) -> str:
        image, symbols = self._image, self._build.debug or self._build.elf
        frames = [frame for chain in self._result.frames.values() for frame in chain]
        own = [frame for frame in frames if not frame.is_system] or frames
        if any(frame.line for frame in own) or self._result.statements:
            return ""
        if image.is_system or _INSTALLED.match(image.path):
            return f"{image.program} has no debug data. Install its debug symbols (a -dbgsym or -debuginfo package)."
        option = "cobc -g" if self._map.programs else "-g"
        if has_dwarf(symbols):
            return (
                f"{image.program} has no debug data that pex can read for the code that was sampled. "
                f"Rebuild that with {option}, and without -gsplit-dwarf."
            )
        return (
            f"{image.program} has no debug data. Rebuild it with {option}; or, if it was stripped, run pex index on "
            "the build that it was stripped from and give the map to pex report --map."
        )
