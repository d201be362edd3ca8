"""The forms of a native function's name: short for a table, and the others by which a pattern may ask for it."""

import re
from functools import lru_cache

from pex.model.symbol import Symbol, SymbolKind

_ANONYMOUS = "(anonymous namespace)"
_OPERATOR = r"\boperator(?:\(\)|\[\]|<=>|->\*?|<<=?(?!\w)|>>=?|&&|\|\||\+\+|--|[-+*/%^&|~!=<>,]=?|\"\" ?\w+| (?=\w))"
_TOKEN = re.compile(rf"{re.escape(_ANONYMOUS)}|{_OPERATOR}|\[abi:\w+\]| <[<=]? |->|::|\w+|.", re.DOTALL)
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_SPECIAL = re.compile(r"(?:[\w -]+ thunk to|TLS \w+ \w+ for|thread-local \w+ \w+ for|transaction clone for) ")
_QUALIFIERS = re.compile(r"(?: (?:const|volatile|restrict|&&?))+(?=::|$)")
_LAMBDA = re.compile(r"(?:'lambda\d*'|\{lambda#\d+\}|\$_\d+)(?:::operator\(\))?")
_SCOPES = re.compile(r"[\w{}#]+::(?!\{)")
_RUST_TYPE = re.compile(r"<(?P<inside>(?:->|[^<>])*)(?<!-)>")
_UNNAMED = re.compile(r".*\+0x[0-9a-f]+")
_C_LIBRARY = re.compile(r"lib(c|pthread|rt|m)[.-]")
_VARIANT = re.compile(r"(?:__isoc\d+_|__xpg_|__)?(?P<name>\w+?)(?:64)?(?:_chk|_2)?")


def short_name(name: str) -> str:
    """The name without return type, parameters and template arguments. One that cannot be parsed stays whole."""
    return _forms(name)[0]


def path_of(name: str) -> str:
    """The short name with all its scopes. A trait's method has those of its type."""
    return _forms(name)[1]


def scope_of(name: str) -> str:
    """The class, or the namespace or module: a name does not say which. A lambda has that of the function around it."""
    path = re.split(r"::\{|\boperator\b", _forms(name)[1], maxsplit=1)[0]
    return path.rpartition("::")[0]


def is_unnamed(name: str) -> bool:
    """Whether the name stands for a function with no symbol, as `xz+0x4a10` does."""
    return bool(_UNNAMED.fullmatch(name))


def stripped_programs(symbols: list[Symbol]) -> list[str]:
    """The programs that have functions with no symbol."""
    return sorted({s.program for s in symbols if s.kind is SymbolKind.NATIVE and is_unnamed(s.procedure)})


def other_names(symbol: Symbol) -> tuple[str, ...]:
    """The short name, the path of scopes, and its last part. The C library's headers turn a call of `open` into one of
    `open64` or `__open_2`, so such a variant also goes by the name that the programmer wrote."""
    if _C_LIBRARY.match(symbol.program) and (variant := _VARIANT.fullmatch(symbol.procedure)):
        return (variant["name"],)
    short, path = _forms(symbol.procedure)
    return short, path, path.rpartition("::")[2]


@lru_cache(maxsize=1 << 16)
def _forms(name: str) -> tuple[str, str]:
    """The short name, and the path."""
    if not re.search(r"[<(\[]", name):
        return name, name
    prefix = special.group() if (special := _SPECIAL.match(name)) else ""
    bare = _without_arguments(name.removeprefix(prefix))
    if not bare:
        return name, name
    if bare.startswith("<") or "::<impl " in bare:
        return _rust_forms(bare)
    bare = _QUALIFIERS.sub("", bare).replace(f"{_ANONYMOUS}::", "")
    start, operator, rest = re.split(r"(\boperator\b|$)", bare, maxsplit=1)
    path = _LAMBDA.sub("{lambda}", start.rpartition(" ")[2].lstrip("*&") + operator + rest)
    return prefix + path, path


def _rust_forms(name: str) -> tuple[str, str]:
    """The short name and the path, which differ for a trait's method: `<Vec as Drop>::drop`, `alloc::Vec::drop`."""
    short = name
    while found := _RUST_TYPE.search(name):
        before, inside, after = name[: found.start()], found["inside"], name[found.end() :]
        if is_impl := inside.startswith("impl "):
            trait, _, own = inside.removeprefix("impl ").rpartition(" for ")
        else:
            own, _, trait = inside.partition(" as ")
        name = before + (_SCOPES.sub("", own) if is_impl else own) + after
        short = _SCOPES.sub("", f"<{own} as {trait}>") + after if trait else name
    return short, name


def _without_arguments(name: str) -> str:
    """Drops the brackets that follow a name, with all that is in them. Empty if the brackets do not pair up."""
    kept: list[str] = []
    open_brackets: list[tuple[str, bool]] = []  # Each one's closer, and whether it is dropped.
    dropped = 0
    name = re.sub(r"(\boperator<<?) <", r"\1<", name)
    for found in _TOKEN.finditer(name):
        token = found.group()
        # In dropped parentheses, < and > may be comparisons.
        if open_brackets and open_brackets[-1] == (")", True) and token in "<>":
            continue
        if token in _CLOSERS:
            before = kept[-1] if kept else " "
            is_turbofish = token == "<" and before == "::" and not name.startswith("impl ", found.end())
            follows_name = token in "<(" and (before not in (" ", "::", "<", "(", "[", "&", "."))
            if is_turbofish and not dropped:
                kept.pop()
            open_brackets.append((_CLOSERS[token], bool(dropped) or is_turbofish or follows_name))
            dropped += open_brackets[-1][1]
        elif token in _CLOSERS.values():
            if not open_brackets or open_brackets[-1][0] != token:
                return ""
            if open_brackets.pop()[1]:
                dropped -= 1
                continue
        if not dropped and not token.startswith("[abi:"):
            kept.append(token)
    return "" if open_brackets else _without_pointer_result("".join(kept))


def _without_pointer_result(name: str) -> str:
    """A function that returns a pointer to a function stands in the middle of that type: `void (*f)`."""
    inside = re.fullmatch(r"[^()<]* \([*&](.+)\)(?: \[\d*\])*", name)
    return inside[1] if inside else name
