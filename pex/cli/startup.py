"""Makes a command's process quick to start and to end. A short command spends most of its time on imports.

All of this holds for the whole process, so the Python API does none of it.
"""

import atexit
import dataclasses
import gc
import importlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any


def lighten_imports() -> None:
    # numpy would start a thread for each processor, which pex has no use for. Commands get the environment as it was.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # The search for them reads every installed package's metadata.
    gc.set_threshold(500_000)  # Imports, and the rows of many jobs, are many objects and no garbage.
    vars(importlib)["metadata"] = sys.modules.setdefault("importlib.metadata", _LazyMetadata("importlib.metadata"))
    if create := vars(dataclasses).get("_create_fn"):  # From 3.13 on, a class's methods are compiled together.
        vars(dataclasses)["_create_fn"] = partial(_compiled_on_first_call, create)


class _LazyMetadata(ModuleType):
    """Imports `importlib.metadata`, with `email` and `zipfile`, on first use. pydantic only names `entry_points`."""

    def entry_points(self, **selection: str) -> object:
        return self.__getattr__("entry_points")(**selection)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # The import statement looks for `__path__`.
            raise AttributeError(name)
        if sys.modules[self.__name__] is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


def _compiled_on_first_call(create: Callable[..., Any], name: str, *source: object, **options: object) -> object:
    """A method of a dataclass. pex and pydantic declare some 700 of them, of which a command calls a tenth."""
    compiled = None

    def method(self: object, /, *arguments: object, **keywords: object) -> object:
        nonlocal compiled
        compiled = compiled or create(name, *source, **options)
        for cls in type(self).__mro__:
            if vars(cls).get(name) is method:
                setattr(cls, name, compiled)
        return compiled(self, *arguments, **keywords)

    method.__name__ = name
    return method


def skip_teardown(status: int) -> None:
    """Has the process end once its threads have, without freeing every module and object first."""

    @atexit.register
    def end() -> None:
        with suppress(OSError):  # Python then flushes again, and reports the failure.
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(status)
