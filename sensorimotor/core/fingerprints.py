"""Digests of users' controllers, tasks and functions, so that a resumed run notices an edit.

Code in an imported module is identified by that module's source, and by the source of the user's
modules that it imports. A script or a notebook also holds the call that resumes the run, so there
only the definitions and the global values that the code refers to count.
"""

import ast
import hashlib
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from sensorimotor.core.settings import Settings
from sensorimotor.core.user_code import (
    PACKAGE,
    RANDOM_GENERATORS,
    is_library,
    is_library_module,
    list_imports,
    list_names,
)

_SCALARS = (type(None), bool, int, float, complex, str, bytes)


def compute_fingerprint(value: Any) -> str:
    """Return a digest of `value` and of the user's code in it, which every process agrees on."""
    digest = hashlib.sha256()
    for token in _tokenize(value, {}):
        digest.update(token if isinstance(token, bytes) else f"{token}\0".encode(errors="replace"))
    return digest.hexdigest()


def _tokenize(value: Any, visited: dict[Any, Any]) -> Iterator[str | bytes]:
    """`visited` breaks cycles. It holds the objects, so that their ids are not reused."""
    if type(value) in _SCALARS:
        yield repr(value)
    elif type(value) in (tuple, list):
        if type(value) is tuple or _visit(value, visited):
            for item in (len(value), *value):
                yield from _tokenize(item, visited)
    elif type(value) in (set, frozenset):
        yield from sorted(map(compute_fingerprint, value))
    elif not _visit(value, visited):
        return
    elif isinstance(value, ModuleType):
        yield from _tokenize_module(value, visited)
    elif isinstance(value, type | FunctionType):
        yield from _tokenize_definition(value, visited)
    elif isinstance(value, CodeType):
        yield from _tokenize((value.co_code, value.co_names, value.co_consts), visited)
    else:
        yield from _tokenize_instance(value, visited)


def _visit(value: Any, visited: dict[Any, Any]) -> bool:
    is_new, visited[id(value)] = id(value) not in visited, value
    return is_new


def _tokenize_instance(value: Any, visited: dict[Any, Any]) -> Iterator[str | bytes]:
    if hasattr(type(value), "detach") and hasattr(type(value), "numpy"):  # a torch tensor
        value = value.detach().cpu().numpy()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield from (str((value.dtype, value.shape)), value.tobytes())
        return
    yield from _tokenize(type(value), visited)
    if isinstance(value, RANDOM_GENERATORS):
        return  # an unseeded one differs in every process
    if isinstance(value, staticmethod | classmethod | property):
        yield from _tokenize(value.fget if isinstance(value, property) else value.__func__, visited)
        return
    try:
        # A cached function is pickled by its name alone, and a Numba one with a random id.
        wrapped = getattr(value, "__dict__", {}).get("__wrapped__")
        state = value.__reduce_ex__(2) if wrapped is None else (wrapped,)
    except Exception:  # an object that cannot be pickled counts by its type alone
        return
    for part in (state,) if isinstance(state, str) else state:
        yield from _tokenize(list(part) if isinstance(part, Iterator) else part, visited)


def _tokenize_definition(definition: Any, visited: dict[Any, Any]) -> Iterator[str | bytes]:
    yield definition.__qualname__
    module = sys.modules.get(definition.__module__)
    yield from _tokenize(module, visited)
    if is_library_module(module):
        return
    is_script = module is None or _get_source_path(module) is None
    if isinstance(definition, FunctionType):
        cells = [cell.cell_contents for cell in definition.__closure__ or ()]
        global_values = _list_global_values(definition) if is_script else []
        for name in list_imports(definition.__code__) if is_script else ():
            yield from _tokenize_source(name, visited)
        parts: list[Any] = [definition.__code__, definition.__defaults__, definition.__kwdefaults__]
        parts += [cells, global_values]
    elif issubclass(definition, Settings):
        parts = []  # a run's record holds the values
    else:
        parts = [definition.__bases__] + [
            attribute
            for name, attribute in vars(definition).items()
            if isinstance(attribute, FunctionType | staticmethod | classmethod | property)
            or (is_script and not name.startswith("__"))
        ]
    yield from _tokenize(parts, visited)


def _list_global_values(function: FunctionType) -> list[Any]:
    """Return the globals that a script's function names, and those in the user's modules."""
    names = list_names(function.__code__)
    values = [function.__globals__[name] for name in sorted(names & function.__globals__.keys())]
    modules = [
        value for value in values if isinstance(value, ModuleType) and not is_library_module(value)
    ]
    return values + [
        vars(module)[name] for module in modules for name in sorted(names & vars(module).keys())
    ]


def _tokenize_module(module: ModuleType, visited: dict[Any, Any]) -> Iterator[str | bytes]:
    if is_library_module(module):
        package_name = module.__name__.partition(".")[0]
        package = None if package_name == PACKAGE else sys.modules.get(package_name)
        yield f"{package_name} {getattr(package, '__dict__', {}).get('__version__')}"
    elif _get_source_path(module):
        yield from _tokenize_source(module.__name__, visited)


def _tokenize_source(module_name: str, visited: dict[Any, Any]) -> Iterator[str]:
    """Yield the syntax of a user's module, and of each that it imports anywhere. Loads none."""
    if module_name in visited or is_library(module_name, None):
        return
    visited[module_name] = file = _find_module_file(module_name)
    if not (file and file.endswith(".py") and Path(file).is_file()) or is_library(
        module_name, file
    ):
        return
    tree = ast.parse(Path(file).read_bytes())
    yield ast.dump(tree)
    package = module_name if Path(file).stem == "__init__" else module_name.rpartition(".")[0]
    for node in ast.walk(tree):
        for name in _list_imported_modules(node, package):
            yield from _tokenize_source(name, visited)


def _find_module_file(module_name: str) -> str | None:
    if module_name in sys.modules:
        return getattr(sys.modules[module_name], "__dict__", {}).get("__file__")
    spec, search_path = None, sys.path
    for name in module_name.split("."):
        if (spec := PathFinder.find_spec(name, search_path)) is None:
            return None
        search_path = list(spec.submodule_search_locations or ())
    return spec.origin if spec else None


def _list_imported_modules(node: ast.AST, package: str) -> list[str]:
    """Return the names that an import statement may load as modules."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        parents = [package.rsplit(".", node.level - 1)[0]] if node.level else []
        base = ".".join(filter(None, [*parents, node.module]))
        return [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return []


def _get_source_path(module: ModuleType) -> Path | None:
    path = Path(vars(module).get("__file__") or "")
    is_imported = module.__name__ != "__main__" and path.suffix == ".py"
    return path if is_imported and path.is_file() else None
