"""Which function of an executable or library lies at an address, and which modules it is made of."""

import os.path
from bisect import bisect_right
from collections.abc import Collection

from pex.arch.current import branches, signal_frames
from pex.arch.function_table import FunctionTable
from pex.arch.machine_code import Function, function_at
from pex.symbols.cobol import Program, find_programs, is_cobol
from pex.symbols.demangle import demangled, is_cold_part, original
from pex.symbols.dwarf.lines import LineTable
from pex.symbols.elf.file import Elf
from pex.symbols.elf.functions import find_functions, functions_around
from pex.symbols.elf.plt import stub_at
from pex.symbols.elf.symbol_table import FunctionSymbol
from pex.symbols.go import go_table
from pex.symbols.names import Name, unnamed

_LONGEST_UNSIZED = 4096


class AddressMap:
    def __init__(self, elf: Elf, debug: Elf | None, program: str, around: Collection[int] | None) -> None:
        """With `around`, functions that hold none of these addresses may be left out."""
        self._elf, self._program = elf, program
        self._tables = [table for file in (elf, debug) if file for table in file.symbol_tables]
        self.go, has_cobol = go_table(elf), is_cobol(elf)
        few = None if has_cobol or around is None else functions_around(elf, self._tables, sorted(around))
        self.functions = list(find_functions(elf, debug) if few is None else few)
        if go := self.go:
            others = [function for function in self.functions if not go.holds(function.address)]
            self.functions = sorted([*others, *go.functions()], key=lambda function: function.address)
        self._starts = [function.address for function in self.functions]
        self.programs: dict[Function, Program] = {}
        """The functions that are part of a COBOL program."""
        self.entries: set[Function] = set()
        """The functions by which COBOL programs are called."""
        if has_cobol:
            graph = branches.branch_graph(elf.code, FunctionTable.of(self.functions), elf.imports)
            entries, inner = find_programs(elf, graph)
            self.programs, self.entries = entries | inner, set(entries)

    def function_at(self, address: int) -> Function | None:
        return function_at(address, self.functions)

    def is_go(self, address: int) -> bool:
        return self.go is not None and self.go.holds(address)

    def given_names(self, functions: list[Function]) -> dict[Function, Program]:
        """The names that need no demangling: COBOL's, and Go's, where a suffix of digits marks another function."""
        return self.programs | {one: Program(one.symbol, "") for one in functions if self.is_go(one.address)}

    def relatives(self, functions: Collection[Function]) -> list[Function]:
        """These functions with their parts and copies, which have a say in their names."""
        symbols, own = {original(function.symbol) for function in functions} - {""}, set(functions)
        return [function for function in self.functions if function in own or original(function.symbol) in symbols]

    def name_outside(self, address: int) -> tuple[Name, Function | None]:
        """Names an address in no function: in a PLT stub, or in assembler code whose symbol has no size."""
        if stub := stub_at(self._elf, address):
            procedure = f"{demangled(stub.symbol)}@plt" if stub.symbol else unnamed(self._program, stub.address)
            return Name(procedure, self._program), stub
        if (label := self._label_before(address)) and not label.size:
            index, start = bisect_right(self._starts, address) - 1, label.address
            is_near = address - start < _LONGEST_UNSIZED and (index < 0 or self.functions[index].end <= start)
            if is_near and any(section.address <= start <= address < section.end for section in self._elf.code):
                return Name(demangled(label.name), label.source or self._program), None
        return Name(unnamed(self._program, address), self._program), None

    def _label_before(self, address: int) -> FunctionSymbol | None:
        labels = filter(None, (table.label_before(address) for table in self._tables))
        return max(labels, key=lambda label: (label.address, label.size), default=None)

    def name_fragment(self, function: Function) -> None:
        """Names an FDE that begins within a function, as in `clone`, or just before the return from a signal."""
        if signal_frames.SIGRETURN_CODE in function.code(len(signal_frames.SIGRETURN_CODE) + 1):
            function.symbol = "__restore_rt"
        elif (label := self._label_before(function.address)) and function.address < label.address + label.size:
            function.symbol, function.is_local, function.source = label.name, label.is_local, label.source

    def target(self, address: int, origin: int) -> str:
        """The name of a branch's target. Empty if that is in the branch's own function, or has none."""
        function = self.function_at(address)
        if not function:
            name, stub = self.name_outside(address)
            return name.procedure if stub and stub.symbol else ""
        if function is self.function_at(origin) and address != function.address:
            return ""
        procedure = self.programs[function].name if function in self.programs else demangled(function.symbol)
        return f"{procedure}+{address - function.address:#x}" if procedure and address > function.address else procedure

    def modules(
        self, names: dict[Function, Name], lines: LineTable | None, *, is_whole: bool
    ) -> dict[str, tuple[int, int]]:
        """Each module's first and last byte, cold parts aside. Unless `is_whole`, only some functions are known."""
        units = [(unit, os.path.basename(file)) for unit, file in lines.units() if file] if lines else []
        pieces = sorted((start, size, module) for unit, module in units for start, size in unit.ranges)
        spans = [] if is_whole else [(*max(unit.ranges, key=lambda piece: piece[1]), module) for unit, module in units]
        if not units and not is_whole:
            spans = [(section.address, len(section.data), self._program) for section in self._elf.code]
        for function in self.functions if is_whole else names:
            name = names.get(function) or Name("", os.path.basename(function.source) or self._program)
            module = name.module
            if not name.file and (index := bisect_right(pieces, (function.address + 1,))):
                start, size, unit_module = pieces[index - 1]
                module = unit_module if function.address < start + size else module
            if not is_cold_part(function.symbol):
                spans.append((function.address, function.size, module))
        modules: dict[str, tuple[int, int]] = {}
        code = self._elf.code
        for start, size, module in sorted(spans):
            if not code or start < code[0].address or start + size > code[-1].end:
                continue  # The linker discarded this code.
            first, last = modules.get(module, (start, start))
            modules[module] = first, max(last, start + size - 1)
        return modules
