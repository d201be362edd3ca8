"""The short names of native functions, and the patterns that fit them."""

import pytest

from pex.analysis.query.patterns import select
from pex.runtimes.native.names import short_name
from tests.analysis.build import native

SHORT = {
    "Ledger::post(int, char const*) const &": "Ledger::post",
    "std::vector<int, std::allocator<int> > sum<std::pair<int, int> >(int (*)(long))": "sum",
    "unsigned long const* A<B<int>>::get<3>() const": "A::get",
    "std::enable_if<N < 3, void>::type small<2>()": "small",
    "std::enable_if<(N > 3), void>::type large<4>()": "large",
    "decltype(fp->size() < 2) count<Box>(Box*)": "count",
    "void (*handler<int>(int))(long)": "handler",
    "Box::~Box()": "Box::~Box",
    "Box::name[abi:cxx11]()": "Box::name",
    "void (anonymous namespace)::Box<(anonymous namespace)::Lid>::shut<int>()": "Box::shut",
    "std::ostream& std::operator<<<char>(std::ostream&, char)": "std::operator<<",
    "std::ostream& std::operator<< <char>(std::ostream&, char)": "std::operator<<",
    "bool operator<<Box>(Box, Box)": "operator<",
    "Box::operator>(Box const&) const": "Box::operator>",
    "Box::operator<=>(Box const&) const": "Box::operator<=>",
    "Box::operator->()": "Box::operator->",
    "Box::operator()(int)": "Box::operator()",
    "Box<int>::operator[](unsigned long)": "Box::operator[]",
    "Box::operator unsigned long() const": "Box::operator unsigned long",
    "operator new[](unsigned long)": "operator new[]",
    "void operators::cooperator<int>(int)": "operators::cooperator",
    "Box::sort(int) const::'lambda0'(int, int)::operator()(int, int) const": "Box::sort::{lambda}",
    "auto main::{lambda(auto:1)#2}::operator()<int>(int) const": "main::{lambda}",
    "main::$_0::operator()() const": "main::{lambda}",
    "non-virtual thunk to Box<int>::shut()": "non-virtual thunk to Box::shut",
    "core::ptr::drop_in_place<alloc::vec::Vec<u8>>": "core::ptr::drop_in_place",
    "core::ptr::drop_in_place::<fn(u8) -> [u8; 4]>": "core::ptr::drop_in_place",
    "<alloc::vec::Vec<u8>>::push::<u8>": "alloc::vec::Vec::push",
    "<alloc::vec::Vec<T, A> as core::ops::drop::Drop>::drop": "<Vec as Drop>::drop",
    "<&mut [u8] as core::fmt::Debug>::fmt": "<&mut [u8] as Debug>::fmt",
    "<(u8, pay::Id) as pay::Key>::hash": "<(u8, Id) as Key>::hash",
    "<<pay::Tax as pay::Rate>::of::Miss as core::fmt::Debug>::fmt": "<Miss as Debug>::fmt",
    "<pay::run::{closure#0} as core::ops::FnOnce<()>>::call_once": "<run::{closure#0} as FnOnce>::call_once",
    "core::fmt::num::<impl core::fmt::Display for i32>::fmt": "<i32 as Display>::fmt",
    "core::str::<impl str>::trim": "core::str::str::trim",
}


@pytest.mark.parametrize("whole", SHORT)
def test_short_names(whole):
    assert short_name(whole) == SHORT[whole]


@pytest.mark.parametrize(
    "name", ["main", "PAY-ROLL", "xz+0x4a10", "tax::rate", "pay::run::{{closure}}", "f(<", "a>b(", "()"]
)
def test_what_has_no_shorter_form_stays(name):
    assert short_name(name) == name


@pytest.mark.parametrize(
    ("symbol", "fitting", "others"),
    [
        (
            native("void pay::Ledger<int>::post(int)", file="/src/ledger.cc"),
            ["void pay::Ledger<int>::post(int)", "pay::Ledger::post", "pay::*", "post", "ledger.cc"],
            ["pay", "Ledger", "int"],
        ),
        (
            native("<std::process::Child as core::ops::Drop>::drop"),
            ["<Child as Drop>::drop", "std::process::*", "drop"],
            ["core::*"],
        ),
        (native("__open64_2", "libc.so.6"), ["open", "__open64_2", "libc.so*"], ["libc", "openat"]),
        (native("__strcpy_chk", "libc.so.6"), ["strcpy"], ["strcat"]),
        (native("__isoc99_sscanf", "libc.so.6"), ["sscanf"], ["scanf"]),
        (native("base64", "libown.so", "/src/own.c"), ["base64", "libown.so"], ["base"]),
        (native("liblzma.so.5+0x10", "liblzma.so.5"), ["*+0x10"], ["5*"]),
    ],
)
def test_patterns(symbol, fitting, others):
    assert [pattern for pattern in fitting + others if select([symbol], [pattern], "procedure")[0]] == fitting
