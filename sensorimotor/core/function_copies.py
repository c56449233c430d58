"""Independent copies of users' functions, with the state that they keep between calls."""

import copy
import sys
from collections import deque
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from sensorimotor.core.errors import InputError
from sensorimotor.core.settings import Settings
from sensorimotor.core.user_code import RANDOM_GENERATORS, is_library_module, list_names

_CONTAINERS = (list, dict, set, deque, np.ndarray)


def copy_functions[S: Settings](conditions: S) -> S:
    """Return `conditions` with a copy of each callable value, or itself if it has none."""
    copies = {}
    for name, value in vars(conditions).items():
        if callable(value):
            try:
                copies[name] = _copy_value(value, {})
            except TypeError as error:
                raise InputError(
                    f"each environment needs its own copy of the function for {name!r}, "
                    f"but it refers to an object that cannot be copied: {error}"
                ) from error
    return conditions.model_copy(update=copies) if copies else conditions


def _copy_value(value: Any, memo: dict[Any, Any]) -> Any:
    """Like `copy.deepcopy`, which itself shares functions and class attributes.

    Random generators stay shared, since every copy would give the same numbers.
    """
    if isinstance(value, (ModuleType, type, *RANDOM_GENERATORS)):
        return value
    if isinstance(value, partial):
        keywords = {name: _copy_value(item, memo) for name, item in value.keywords.items()}
        function, *arguments = (_copy_value(item, memo) for item in (value.func, *value.args))
        return partial(function, *arguments, **keywords)
    if isinstance(value, MethodType):
        return MethodType(_copy_value(value.__func__, memo), _copy_value(value.__self__, memo))
    if id(value) in memo:
        return memo[id(value)]
    if isinstance(value, FunctionType):
        return _copy_function(value, memo)
    if _is_from_library(type(value)) or not hasattr(value, "__dict__"):
        return copy.deepcopy(value, memo)
    for attribute in vars(value).values():
        if isinstance(attribute, RANDOM_GENERATORS):
            memo[id(attribute)] = attribute
    duplicate = copy.deepcopy(value, memo)
    for name, attribute in vars(type(value)).items():
        if isinstance(attribute, _CONTAINERS) and not name.startswith("__"):
            vars(duplicate).setdefault(name, copy.deepcopy(attribute, memo))
    return duplicate


def _copy_function(function: FunctionType, memo: dict[Any, Any]) -> FunctionType:
    """Copy the closure, the defaults, the attributes and the globals that the code names."""
    own_globals = vars(_copy_module(function.__globals__, memo))
    cells = function.__closure__ or ()
    own_cells = tuple(memo.setdefault(("cell", id(cell)), CellType()) for cell in cells)
    memo[id(function)] = duplicate = FunctionType(function.__code__, own_globals, closure=own_cells)
    for cell, own_cell in zip(cells, own_cells, strict=True):
        own_cell.cell_contents = _copy_value(cell.cell_contents, memo)
    duplicate.__defaults__ = tuple(_copy_value(item, memo) for item in function.__defaults__ or ())
    duplicate.__kwdefaults__, duplicate.__dict__ = (
        {name: _copy_value(item, memo) for name, item in mapping.items()}
        for mapping in (function.__kwdefaults__ or {}, vars(function))
    )
    _copy_globals(function.__globals__, list_names(function.__code__), memo, set())
    return duplicate


def _copy_module(namespace: dict[str, Any], memo: dict[Any, Any]) -> ModuleType:
    """Return a module that starts with the same values as `namespace`."""
    if (key := ("module", id(namespace))) not in memo:
        memo[key] = ModuleType("copy")
        vars(memo[key]).update(namespace)
    return memo[key]


def _copy_globals(
    namespace: dict[str, Any], names: set[str], memo: dict[Any, Any], visited: set[int]
) -> ModuleType:
    """Copy the values with these `names`, there and in the user's modules among them."""
    module = _copy_module(namespace, memo)
    if id(namespace) in visited:
        return module
    visited.add(id(namespace))
    for name in names & namespace.keys():
        value = namespace[name]
        if isinstance(value, ModuleType):
            if not is_library_module(value):
                vars(module)[name] = _copy_globals(vars(value), names, memo, visited)
        elif isinstance(value, partial) or not (callable(value) and _is_from_library(value)):
            vars(module)[name] = _copy_value(value, memo)
    return module


def _is_from_library(definition: Any) -> bool:
    module_name = getattr(definition, "__module__", None) or type(definition).__module__
    return is_library_module(sys.modules.get(module_name))
