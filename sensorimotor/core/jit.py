"""How the package uses Numba.

A `formula` is plain Python that compiled code can also call. A `kernel` is a compiled entry
point, built from formulas and cached on disk.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from llvmlite import binding
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, overload, register_jitable

type Function = Callable[..., Any]
type Record = Any
"""One element of a structured array, with its fields as attributes."""

_PACKAGE = Path(__file__).parents[1]
_COMPILED_LAYERS = ("core", "assets", "physics", "envs", "controllers", "training")

# Arithmetic may be regrouped, but NaN and inf keep their meaning. Reference counting is off, as
# it costs more than the arithmetic, so compiled code cannot allocate arrays.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "_nrt": False,
}


def formula[F: Function](function: F) -> F:
    """Let kernels call `function`. From Python it stays the ordinary function it was."""
    vars(function)["_registration"] = _Registration(function)
    return function


class _Registration:
    """Registers a formula with Numba, and again in each process that unpickles it by value."""

    def __init__(self, function: Function) -> None:
        self._function = function
        register_jitable(forceinline=True, **_OPTIONS)(function)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Registration, (self._function,)


def kernel[F: Function](function: F, owner: type | None = None) -> F:
    """Compile `function` on first use; it runs without the GIL.

    `owner` is the class that a kernel made by a factory belongs to. Only the package's own
    kernels are cached, since only their sources are known. They are compiled under
    `NUMBA_DISABLE_JIT` too, since some have no Python equivalent; a user's then run in Python.
    """
    modules = [each.__module__.split(".") for each in (function, owner or function)]
    is_ours = all(parts[0] == _PACKAGE.name for parts in modules)
    if not is_ours:
        return numba.njit(nogil=True, **_OPTIONS)(function)
    # Numba notices edits to the kernel's own file only, so its name carries all the others.
    digest = _source_digest(max((parts[1] for parts in modules), key=_COMPILED_LAYERS.index))
    function.__qualname__ += f"_{owner.__name__ if owner else ''}{digest}"
    with _enable_jit():
        compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no directory is writable, so each process compiles for itself
        compiled.enable_caching()
    return _compiled_once(compiled)


@contextmanager
def _enable_jit() -> Iterator[None]:
    with global_compiler_lock:
        was_disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = was_disabled


def _compiled_once(compiled: Any) -> Any:
    """Of workers that find a kernel missing, one compiles it and the others load that.

    Two compilations can round differently, and can overwrite each other's files.
    """
    name = hashlib.sha256(f"{compiled.__module__}{compiled.__qualname__}".encode()).hexdigest()
    compile_now, directory = compiled.compile, compiled.stats.cache_path

    def compile_in_turn(signature: Any) -> Any:
        lock = FileLock(Path(directory, f"{name[:20]}.lock")) if directory else nullcontext()
        with _enable_jit(), lock:
            return compile_now(signature)

    compiled.compile = compile_in_turn
    return compiled


def for_each_class[F: Function](factory: F) -> F:
    """Remember the kernels that `factory` makes from a class's formulas."""
    return cache(factory)  # type: ignore[return-value]


def by_field[F: Function](name: str, present: F, absent: F) -> F:
    """One of two formulas, by whether their first argument has a field. Compiling settles it."""

    def either(record: Record, *arguments: Any) -> Any:
        return (present if name in record.dtype.names else absent)(record, *arguments)

    options = {"forceinline": True, **_OPTIONS}
    overload(either, jit_options=options, strict=False)(
        lambda record, *arguments: present if name in record.fields else absent
    )
    return either  # type: ignore[return-value]


def by_reference(compiled: Any, *example: Any) -> Any:
    """Compile a kernel now, for others to call with a tuple of arguments like `example`.

    A plain call would copy it into each caller. That is slow to compile, and copies that were
    optimised apart round differently, so results would depend on which was loaded first.
    """
    kinds = tuple(map(numba.typeof, example))
    compiled.compile(kinds)
    made, symbol = compiled.overloads[kinds], f"{compiled.__module__}.{compiled.__name__}"
    binding.add_symbol(symbol, made.library.get_pointer_to_function(made.fndesc.llvm_func_name))
    result = made.signature.return_type

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.call_conv.get_function_type(result, kinds)
        function = cgutils.get_or_insert_function(builder.module, kind, symbol)
        arguments = cgutils.unpack_tuple(builder, values[0])
        return context.call_conv.call_function(builder, function, result, kinds, arguments)[1]

    return intrinsic(lambda typing, arguments: (result(numba.types.Tuple(kinds)), emit))


@cache
def _source_digest(layer: str) -> str:
    digest = hashlib.sha256()
    for visible in _COMPILED_LAYERS[: _COMPILED_LAYERS.index(layer) + 1]:
        for source in sorted((_PACKAGE / visible).rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:10]
