"""Telling users' code from libraries, and finding what that code refers to."""

import dis
import random
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

RANDOM_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
PACKAGE = __name__.partition(".")[0]
_LIBRARY_DIRECTORIES = ("site-packages", "dist-packages")


def is_built_in(definition: Any) -> bool:
    """Return whether a class or a function is part of this package."""
    return str(getattr(definition, "__module__", "")).partition(".")[0] == PACKAGE


def is_library(module_name: str, file: str | None) -> bool:
    """Return whether a module belongs to this package, to Python or to an installed library."""
    path = Path(file or "")
    return module_name != "__main__" and (
        module_name.partition(".")[0] in (PACKAGE, *sys.stdlib_module_names)
        or any(name in path.parts for name in _LIBRARY_DIRECTORIES)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
    )


def is_library_module(module: ModuleType | None) -> bool:
    return module is not None and is_library(module.__name__, vars(module).get("__file__"))


def list_names(code: CodeType) -> set[str]:
    """Return the global and attribute names in `code` and in the functions nested in it."""
    return {name for nested in _list_code_objects(code) for name in nested.co_names}


def list_imports(code: CodeType) -> list[str]:
    """Return the names of the modules that `code` imports as it runs."""
    return [
        instruction.argval
        for nested in _list_code_objects(code)
        for instruction in dis.get_instructions(nested)
        if instruction.opname == "IMPORT_NAME"
    ]


def _list_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_code_objects(constant)
